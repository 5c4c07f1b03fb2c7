//! Ends a run whose recording is over, because the time is up or `sigprof record` has gone.
//!
//! The first thread to notice stops the sources of all. The file stays open until the session ends the profile.

use super::run::{Engine, Measure, RUN};
use super::saving;
use super::threads::discovery::DISCOVERY;
use super::threads::{Current, registry};
use super::totals::TOTALS;

/// For a signal that came after the end.
#[cold]
pub fn on_signal(current: &mut Current, real_mask: &mut u64) {
    // The watcher has waits to add first, and then calls `expire` itself.
    let has_watcher =
        RUN.measure() == Measure::Wall && !RUN.has_engine(Engine::Timer) && TOTALS.refusal.get() == 0;
    if has_watcher && RUN.is_running() {
        return;
    }
    // Its event may be one that all this work would set off.
    current.thread.stop_sources();
    let is_done = expire();
    current.refresh(real_mask);
    if !is_done {
        current.come_back_soon();
    }
}

/// False if something was busy. Call it with all signals blocked.
pub fn expire() -> bool {
    // The session waits for this lock before it can start another run.
    let Some(mut discovery) = DISCOVERY.try_lock() else { return false };
    if RUN.is_overdue() && RUN.expire() {
        discovery.stop();
        registry::all().for_each(|thread| thread.stop_sources());
    }
    drop(discovery);
    // No save is due after the last.
    let is_saved = !RUN.has_expired() || TOTALS.save_at.get() == u64::MAX || saving::save(true);
    if is_saved && RUN.has_expired() {
        TOTALS.save_at.set(u64::MAX);
    }
    is_saved
}
