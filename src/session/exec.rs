//! What `exec` would lose or pass on.

use super::quiet::{quietly, quietly_on, wait_for};
use super::{control, guests, thread_life};
use crate::base::fork::reset_in_child;
use crate::base::os::owner;
use crate::base::os::signal::{self, Action};
use crate::base::try_lock::TryLock;
use crate::sampler::events;
use crate::sampler::signals::actions;
use crate::sampler::threads::{Thread, registry};

/// The spawns in flight that need a sampling signal to be really ignored.
static SPAWNS: TryLock<u32> = TryLock::new(0);

/// Runs `exec` with the profile saved, and with the signal state that the host believes in.
pub fn around<T>(exec: impl FnOnce() -> T) -> T {
    if !actions::has_claimed() {
        return exec();
    }
    control::before_leaving();
    guests::flush_all();
    let thread = registry::current();
    if thread.is_none() && !owner::is_caller() {
        // A child of `vfork` has its parent's mask, and only reads its parent's record.
        let parent = thread_life::remembered();
        signal::with_all_blocked(|mask| {
            if let Some(parent) = parent.and_then(Thread::enter) {
                *mask = parent.host_mask(*mask);
            }
        });
    }
    with_hosts_mask(thread, true, || {
        ignore_like_host();
        let result = exec();
        stop_ignoring();
        result
    })
}

/// Runs a call that starts another program in a child, which inherits the mask and what is ignored.
pub fn around_spawn<T>(spawn: impl FnOnce() -> T) -> T {
    if !actions::has_claimed() {
        return spawn();
    }
    let is_counted = ignored_by_host().next().is_some() && owner::is_caller();
    let count = |step: i32| {
        quietly(|_| {
            if let Some(mut spawns) = wait_for(&SPAWNS) {
                *spawns = spawns.saturating_add_signed(step);
                if *spawns == 0 { stop_ignoring() } else { ignore_like_host() }
            }
        })
    };
    with_hosts_mask(
        registry::current().filter(|thread| thread.may_be_on_spare()),
        !events::any_counter(),
        || {
            is_counted.then(|| count(1));
            let result = spawn();
            is_counted.then(|| count(-1));
            result
        },
    )
}

reset_in_child! {
    // SAFETY: no other thread is left.
    *unsafe { SPAWNS.seize() } = 0;
}

fn with_hosts_mask<T>(thread: Option<&'static Thread>, stops_sources: bool, work: impl FnOnce() -> T) -> T {
    let Some(thread) = thread else { return work() };
    quietly_on(Some(thread), |mask| {
        // A signal of ours that was pending would kill the new program.
        if let Some(mut current) = thread.enter() {
            stops_sources.then(|| current.stop_sources());
            *mask = current.host_mask(*mask);
        }
    });
    let result = work();
    quietly_on(Some(thread), |mask| thread.enter().map(|mut current| current.refresh(mask)));
    result
}

fn ignored_by_host() -> impl Iterator<Item = i32> {
    actions::claimed().filter(|&signal| actions::hosts(signal).handler == libc::SIG_IGN)
}

fn ignore_like_host() {
    for signal in ignored_by_host().filter(|&signal| actions::is_ours(&Action::of(signal))) {
        // SAFETY: ignoring a signal runs no code.
        let _ = unsafe { actions::hosts(signal).install(signal) };
    }
}

fn stop_ignoring() {
    for signal in ignored_by_host().filter(|&signal| Action::of(signal).handler == libc::SIG_IGN) {
        let _ = actions::install_ours(signal);
    }
}
