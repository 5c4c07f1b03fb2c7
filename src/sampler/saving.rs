//! Saves from the handler, so that a crash loses little.

use super::lane;
use super::os::clock::Clock;
use super::os::gate;
use super::output::OUTPUT;
use super::run::{Format, RUN};
use super::threads::discovery;
use super::totals::TOTALS;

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
    save(|| {
        let (recorded, period_ns) = (TOTALS.recorded.get(), RUN.period_ns());
        let pause_ns = if RUN.format() == Format::Legacy { MOST_NS } else { pause_ns(recorded * period_ns) };
        TOTALS.save_at.set(recorded + pause_ns / period_ns);
    });
}

pub fn is_time() -> bool {
    Clock::MONOTONIC.now_ns() >= TOTALS.save_at_ns.get()
}

pub fn save_if_time() {
    if is_time() {
        save(|| {
            let now = Clock::MONOTONIC.now_ns();
            let next = now + pause_ns(now.saturating_sub(RUN.began_ns()));
            TOTALS
                .save_at_ns
                .set(RUN.deadline_ns().filter(|&end| end > now).map_or(next, |end| end.min(next)));
        });
    }
}

/// Whatever is busy is left for the next time.
fn save(plan_next: impl FnOnce()) {
    let Some(_pass) = gate::DESCRIPTORS.pass() else { return };
    let Some(mut output) = OUTPUT.try_lock().filter(|_| RUN.is_running()) else { return };
    plan_next();
    for mut guard in lane::all().iter().filter(|_| RUN.writes()).filter_map(|lock| lock.0.try_lock()) {
        if let Some(lane) = guard.as_deref_mut() {
            lane.save(&mut output);
        }
    }
    output.destination.rest();
    drop(output);
    discovery::patrol();
}
