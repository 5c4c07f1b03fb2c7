//! When a recorder saves. It does so from the handler, so that a crash loses little.

use crate::base::os::clock::Clock;
use crate::sampler::totals::{Total, Totals};

/// A crash loses less than a second, even if one save finds the file busy.
const LONGEST_PAUSE_NS: u64 = 400_000_000;
const SHORTEST_PAUSE_NS: u64 = 20_000_000;

/// What tells that a pause is over. Each event has its own pauses, since the wall sampler has work to do at the end of its.
#[derive(Clone, Copy)]
pub enum Pace<'a> {
    /// The samples of an event that is time, each of this many nanoseconds. That takes no system call.
    Samples(&'a Totals, u64),
    Clock(&'a Totals),
}

/// Anyone may use it.
pub struct SaveSchedule {
    /// On the monotonic clock.
    opened_ns: Total,
}

/// A young profile is saved more often, so that a short program which is killed, or ends as Go's do, keeps most of it.
fn pause_ns(age_ns: u64) -> u64 {
    (age_ns / 8).clamp(SHORTEST_PAUSE_NS, LONGEST_PAUSE_NS)
}

impl SaveSchedule {
    pub const fn new() -> Self {
        Self { opened_ns: Total::new() }
    }

    pub fn restart(&self) {
        self.opened_ns.set(Clock::MONOTONIC.now_ns());
    }

    #[inline]
    pub fn is_due(&self, pace: Pace) -> bool {
        match pace {
            Pace::Samples(totals, _) => totals.recorded.get() >= totals.save_at.get(),
            Pace::Clock(totals) => Clock::MONOTONIC.now_ns() >= totals.save_at_ns.get(),
        }
    }

    pub fn note_save(&self, pace: Pace, is_urgent: bool) {
        let pause_ns = |age_ns| if is_urgent { SHORTEST_PAUSE_NS } else { pause_ns(age_ns) };
        match pace {
            Pace::Samples(totals, period_ns) => {
                let recorded = totals.recorded.get();
                totals.save_at.set(recorded + pause_ns(recorded * period_ns) / period_ns.max(1));
            }
            Pace::Clock(totals) => {
                let now_ns = Clock::MONOTONIC.now_ns();
                totals.save_at_ns.set(now_ns + pause_ns(now_ns.saturating_sub(self.opened_ns.get())));
            }
        }
    }
}
