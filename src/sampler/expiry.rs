//! Ends the sampling for a recording that is over, because the time is up or `sigprof record` has gone.
//!
//! The first thread to notice stops the sources of all. The file stays open until the session ends the profile.

use super::recorder::Recorder;
use super::threads::Current;
use super::threads::discovery::DISCOVERY;
use super::{events, lease};

/// For a signal that came after the end.
#[cold]
pub fn on_signal(current: &mut Current, profile: &Recorder, real_mask: &mut u64) {
    // The wall sampler has waits to add first, and then calls `expire` itself.
    let has_wall_sampler = events::of(profile)
        .any(|event| event.needs_wall_sampler() && event.totals().is_some_and(|it| it.refusal.get() == 0));
    if has_wall_sampler {
        return;
    }
    // All this work could set off one of its counters.
    events::of(profile).for_each(|event| current.thread.stop_source(event));
    let is_done = expire();
    current.refresh(real_mask);
    if !is_done {
        current.come_back_soon();
    }
}

/// False if something was busy. Call it with all signals blocked.
pub fn expire() -> bool {
    // The session waits for this lock before it can start another profile.
    let Some(mut discovery) = DISCOVERY.try_lock() else { return false };
    let Some(profile) = lease::unsettled() else { return true };
    discovery.stop_events(events::of(profile));
    drop(discovery);
    profile.save(true).then(lease::settle).is_some()
}
