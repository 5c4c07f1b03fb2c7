//! What perf is to count, before the user's options are applied.

use super::table::{Kind, Site};
use crate::base::event::Counter;
use crate::base::os::Errno;
use crate::base::os::perf::Attributes;
use crate::base::os::perf::attributes::{PRECISION_SHIFT, TASK_CLOCK, TYPE_RAW, TYPE_SOFTWARE};

const BEST_PRECISION: u64 = 3 << PRECISION_SHIFT;

#[derive(Clone, Copy, Debug)]
pub struct Countable {
    /// With the default period.
    pub attributes: Attributes,
    pub site: Site,
    /// A shorter period would go by within the handler's own return.
    pub least_period: u64,
    pub is_call: bool,
    pub is_every_system_call: bool,
}

impl Countable {
    pub fn new(kind: u32, config: u64, site: Site) -> Self {
        let attributes = Attributes { kind, config, period: 1, ..Attributes::default() };
        Self { attributes, site, least_period: 1, is_call: false, is_every_system_call: false }
    }

    /// None for a time or a function.
    pub fn of(kind: Kind) -> Option<Self> {
        match kind {
            Kind::Software(config, site) => Some(Self::new(TYPE_SOFTWARE, config, site)),
            Kind::Hardware(kind, config, period) => Some(Self::hardware(kind, config, period)),
            Kind::CpuTime | Kind::WallTime | Kind::Sized(_) => None,
        }
    }

    /// `r` and the counter's number in hex. Without a digit it is a misspelt word.
    pub fn raw(name: &str) -> Option<Self> {
        let is_number = |digits: &&str| {
            digits.bytes().all(|byte| byte.is_ascii_hexdigit())
                && digits.bytes().any(|byte| byte.is_ascii_digit())
        };
        let number = u64::from_str_radix(name.strip_prefix('r').filter(is_number)?, 16).ok()?;
        Some(Self::hardware(TYPE_RAW, number, 100_003))
    }

    pub fn cpu_clock() -> Self {
        Self::new(TYPE_SOFTWARE, TASK_CLOCK, Site::Code)
    }

    fn hardware(kind: u32, config: u64, period: u64) -> Self {
        let mut it = Self { least_period: period / 200, ..Self::new(kind, config, Site::Code) };
        (it.attributes.period, it.attributes.flags) = (period, BEST_PRECISION);
        it
    }
}

pub fn lower_precision_to_fit(counter: &mut Counter) {
    let is_refused = |counter: &Counter| counter.open(0).is_err_and(|error| error != Errno(libc::EAGAIN));
    while counter.attributes.has_flag(BEST_PRECISION) && is_refused(counter) {
        counter.attributes.flags -= 1 << PRECISION_SHIFT;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::event::table::EVENTS;
    use std::process::Command;

    #[test]
    fn each_is_what_perf_asks_the_kernel_for() {
        let named = EVENTS.iter().filter_map(|row| Some((row.name, Countable::of(row.kind)?)));
        for (name, ours) in named.chain([("r01c2", Countable::raw("r01c2").unwrap())]) {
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
            let ours = ours.attributes;
            assert_eq!((u64::from(ours.kind), ours.config), (field("type"), field("config")), "{name}");
        }
    }
}
