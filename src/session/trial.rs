//! Tries what a run needs, so that a start which would count nothing fails instead.

use super::Failure;
use crate::base::arch;
use crate::base::os::clock::{Clock, NANOS_PER_SECOND};
use crate::base::os::perf::attributes::{TRAP, TYPE_TRACEPOINT};
use crate::base::os::perf::{Attributes, Event};
use crate::base::os::signal::{self, Action, bit};
use crate::base::os::timer::Timer;
use crate::base::os::{Result as OsResult, process};
use crate::sampler::counting::Counting;
use crate::sampler::run::{Engine, Measure, Settings};
use crate::sampler::signals;

const TRIAL_SIGNALS: u64 = 16;

/// Call it with all signals blocked, while nothing runs.
pub(super) fn check(settings: &Settings) -> Result<(), Failure> {
    if settings.measure == Measure::Events {
        settings.counting.open(0).map_err(Failure::Event)?;
        if settings.counting.attributes.kind == TYPE_TRACEPOINT
            && is_set_off_by_signals(&settings.counting).map_err(Failure::Event)?
        {
            return Err(Failure::OwnEvent);
        }
    } else if settings.engine == Engine::Perf {
        Event::user_clock(NANOS_PER_SECOND).map_err(Failure::Perf)?;
    }
    if settings.measure == Measure::Wall && settings.engine != Engine::Timer {
        process::thread_count().map_err(Failure::Watcher)?;
    }
    Timer::create(Clock::thread_ticks(0), signals::primary(), signals::TICK, None)
        .map(Timer::delete)
        .map_err(Failure::Timer)
}

/// If so, each sample would cause another.
fn is_set_off_by_signals(counting: &Counting) -> OsResult<bool> {
    extern "C" fn do_nothing(_: i32) {}
    let Attributes { kind, config, flags, .. } = counting.attributes;
    let attributes = Attributes { kind, config, flags: flags & !TRAP, ..Attributes::default() };
    let event = Counting { attributes, ..*counting }.open(0)?;
    // SAFETY: the handler does nothing, and the earlier one is put back.
    unsafe {
        let earlier = Action::new(do_nothing as *const () as usize, 0, u64::MAX).install(libc::SIGTRAP)?;
        let mask = signal::set_mask(!bit(libc::SIGTRAP));
        let count = event.enable().and_then(|()| {
            (0..TRIAL_SIGNALS).for_each(|_| arch::raise_trap());
            event.count()
        });
        signal::set_mask(mask);
        earlier.install(libc::SIGTRAP)?;
        Ok(count? >= TRIAL_SIGNALS)
    }
}
