//! A program that has its own copy of the library can have a second one preloaded. Only one may sample.

use super::Statistics;
use super::prepare::{is_ours, is_same_object, symbol};

type GetStats = unsafe extern "C" fn(*mut Statistics) -> i32;

fn first_in_line() -> Option<GetStats> {
    // Any one of our names could be a program's own.
    let [address, last_error, flush] =
        [c"profiler_get_stats", c"profiler_last_error", c"profiler_flush"].map(symbol);
    let is_copy = !is_ours(address) && is_same_object(address, last_error) && is_same_object(address, flush);
    // SAFETY: that is the function's type in every version.
    is_copy.then(|| unsafe { std::mem::transmute::<_, GetStats>(address) })
}

/// If so, the variables are for that one.
pub fn exists() -> bool {
    first_in_line().is_some()
}

pub fn is_running() -> bool {
    let mut statistics = Statistics { size: size_of::<Statistics>(), ..Statistics::default() };
    // SAFETY: it fills as much as the size says.
    first_in_line().is_some_and(|get_stats| unsafe { get_stats(&mut statistics) } == 0 && statistics.running)
}
