//! The software events and hardware counters that have names.

use super::{Place, Source};
use crate::base::os::Errno;
use crate::base::os::perf::attributes::{PRECISION_SHIFT, TASK_CLOCK, TYPE_SOFTWARE};
use crate::sampler::counting::Counting;

const TYPE_HARDWARE: u32 = 0;
const TYPE_CACHE: u32 = 3;
const TYPE_RAW: u32 = 4;
const READ_MISSES: u64 = 1 << 16;
const BEST_PRECISION: u64 = 3 << PRECISION_SHIFT;

const SOFTWARE: [(&str, u64, Place); 2] =
    [("page-faults", 2, Place::Fault), ("context-switches", 3, Place::Kernel)];
/// With their default periods, which are primes so that they do not keep step with a loop.
const HARDWARE: [(&str, u32, u64, u64); 10] = [
    ("cycles", TYPE_HARDWARE, 0, 2_000_003),
    ("instructions", TYPE_HARDWARE, 1, 2_000_003),
    ("cache-references", TYPE_HARDWARE, 2, 100_003),
    ("cache-misses", TYPE_HARDWARE, 3, 10_007),
    ("branches", TYPE_HARDWARE, 4, 400_009),
    ("branch-misses", TYPE_HARDWARE, 5, 10_007),
    ("bus-cycles", TYPE_HARDWARE, 6, 100_003),
    ("L1-dcache-load-misses", TYPE_CACHE, READ_MISSES, 100_003),
    ("LLC-load-misses", TYPE_CACHE, READ_MISSES | 2, 10_007),
    ("dTLB-load-misses", TYPE_CACHE, READ_MISSES | 3, 10_007),
];

pub fn names() -> impl Iterator<Item = &'static str> {
    SOFTWARE.iter().map(|event| event.0).chain(HARDWARE.iter().map(|event| event.0))
}

pub fn find(name: &str) -> Option<Source> {
    let software = SOFTWARE.iter().find(|event| event.0.eq_ignore_ascii_case(name));
    software.map(|&(_, config, place)| Source::new(TYPE_SOFTWARE, config, place)).or_else(|| {
        let &(_, kind, config, period) = HARDWARE.iter().find(|event| event.0.eq_ignore_ascii_case(name))?;
        Some(hardware(kind, config, period))
    })
}

/// `r` and the counter's number in hex. Without a digit it is a misspelt word.
pub fn raw(name: &str) -> Option<Source> {
    let is_number = |digits: &&str| {
        digits.bytes().all(|byte| byte.is_ascii_hexdigit())
            && digits.bytes().any(|byte| byte.is_ascii_digit())
    };
    Some(hardware(
        TYPE_RAW,
        u64::from_str_radix(name.strip_prefix('r').filter(is_number)?, 16).ok()?,
        100_003,
    ))
}

pub fn cpu_clock() -> Source {
    Source::new(TYPE_SOFTWARE, TASK_CLOCK, Place::Code)
}

fn hardware(kind: u32, config: u64, period: u64) -> Source {
    let mut source = Source { least_period: period / 200, ..Source::new(kind, config, Place::Code) };
    (source.attributes.period, source.attributes.flags) = (period, BEST_PRECISION);
    source
}

pub fn is_hardware(counting: &Counting) -> bool {
    [TYPE_HARDWARE, TYPE_CACHE, TYPE_RAW].contains(&counting.attributes.kind)
}

pub fn lower_precision_to_fit(counting: &mut Counting) {
    let is_refused = |counting: &Counting| counting.open(0).is_err_and(|error| error != Errno(libc::EAGAIN));
    while counting.attributes.has_flag(BEST_PRECISION) && is_refused(counting) {
        counting.attributes.flags -= 1 << PRECISION_SHIFT;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::process::Command;

    #[test]
    fn each_is_what_perf_asks_the_kernel_for() {
        for name in names().chain(["r01c2"]) {
            let output = Command::new("perf").args(["stat", "-vv", "-e", name, "true"]).output();
            let text = output.map_or(String::new(), |output| String::from_utf8_lossy(&output.stderr).into());
            let Some(attributes) = text.split("perf_event_attr:").nth(1) else {
                return crate::skip::skip("perf's attributes", "perf does not run here");
            };
            // perf leaves out what is 0.
            let field = |wanted: &str| {
                let lines = attributes.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
                let value = lines
                    .into_iter()
                    .find(|words| words.first() == Some(&wanted))
                    .map_or("0", |words| words[1]);
                value.strip_prefix("0x").map_or(value.parse(), |hex| u64::from_str_radix(hex, 16)).unwrap()
            };
            let ours = find(name).or(raw(name)).unwrap().attributes;
            assert_eq!((u64::from(ours.kind), ours.config), (field("type"), field("config")), "{name}");
        }
    }
}
