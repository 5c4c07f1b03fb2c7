//! Saves from the handler, so that a crash loses little.

use super::lane;
use super::output::OUTPUT;
use super::run::{Format, RUN};
use super::threads::discovery;
use super::totals::TOTALS;
use super::writer::{self, Task};
use crate::base::os::clock::Clock;
use crate::base::os::owner;

/// A crash loses less than a second, even if one save finds the file busy.
const MOST_NS: u64 = 400_000_000;
const LEAST_NS: u64 = 20_000_000;

/// A young profile is saved more often, because `sigprof record` is often interrupted early.
fn pause_ns(age_ns: u64) -> u64 {
    (age_ns / 8).clamp(LEAST_NS, MOST_NS)
}

/// For a profile of time, whose samples are their own clock.
#[cold]
pub fn save_by_count() {
    if save_and_patrol() {
        let (recorded, period_ns) = (TOTALS.recorded.get(), RUN.period_ns());
        let pause_ns = if RUN.format() == Format::Legacy { MOST_NS } else { pause_ns(recorded * period_ns) };
        TOTALS.save_at.set(recorded + pause_ns / period_ns);
    }
}

pub fn is_time() -> bool {
    Clock::MONOTONIC.now_ns() >= TOTALS.save_at_ns.get()
}

pub fn save_if_time() {
    if is_time() && save_and_patrol() {
        let now = Clock::MONOTONIC.now_ns();
        TOTALS.save_at_ns.set(now + pause_ns(now.saturating_sub(owner::since_ns())));
    }
}

/// A lane that is busy is left for the next time.
fn save_and_patrol() -> bool {
    let is_saved = !RUN.writes() || save(false);
    if is_saved {
        discovery::patrol();
    }
    is_saved
}

/// False if the file was busy, or a lane was and it `needs_all`.
pub fn save(needs_all: bool) -> bool {
    writer::write(&OUTPUT, Task::Save, |output| {
        let mut has_all = true;
        for lock in lane::all().iter().filter(|_| RUN.has_file()) {
            match lock.0.try_lock().as_deref_mut() {
                Some(Some(lane)) => lane.save(output),
                _ => has_all = false,
            }
        }
        has_all || !needs_all
    })
}
