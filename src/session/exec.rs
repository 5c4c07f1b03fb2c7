//! What `exec` would lose or pass on.

use super::quiet::quietly_on;
use super::{control, thread_life};
use crate::sampler::os::signal::{self, Action};
use crate::sampler::run::RUN;
use crate::sampler::signals::{self, SPARE, actions};
use crate::sampler::threads::{Thread, registry};

/// Runs `exec` with the profile saved, and with the signal state that the host believes in.
pub fn around<T>(exec: impl FnOnce() -> T) -> T {
    if !actions::has_claimed() {
        return exec();
    }
    if RUN.is_running() {
        let _ = control::flush(None);
    }
    let thread = registry::current();
    if thread.is_none() && !RUN.is_own_process() {
        // A child of `vfork` has its parent's mask, and only reads its parent's record.
        let parent = thread_life::remembered();
        signal::with_all_blocked(|mask| {
            if let Some(parent) = parent.and_then(Thread::enter) {
                *mask = parent.host_mask(*mask);
            }
        });
    }
    with_hosts_mask(thread, || with_hosts_ignored(exec))
}

/// Runs a call that starts another program in a child, which inherits the mask and what is ignored.
pub fn around_spawn<T>(spawn: impl FnOnce() -> T) -> T {
    if !actions::has_claimed() {
        return spawn();
    }
    with_hosts_mask(registry::current().filter(|thread| thread.may_be_on_spare()), || {
        with_hosts_ignored(spawn)
    })
}

fn with_hosts_mask<T>(thread: Option<&'static Thread>, work: impl FnOnce() -> T) -> T {
    let Some(thread) = thread else { return work() };
    quietly_on(Some(thread), |mask| {
        // A signal of ours that was pending would kill the new program.
        if let Some(mut current) = thread.enter() {
            current.stop_sources();
            *mask = current.host_mask(*mask);
        }
    });
    let result = work();
    quietly_on(Some(thread), |mask| thread.enter().map(|mut current| current.refresh(mask)));
    result
}

fn with_hosts_ignored<T>(work: impl FnOnce() -> T) -> T {
    let ignored = [signals::primary(), SPARE].map(|signal| {
        let (hosts, real) = (actions::hosts(signal), || Action::of(signal));
        // SAFETY: ignoring a signal runs no code.
        (hosts.handler == libc::SIG_IGN
            && actions::is_ours(&real())
            && unsafe { hosts.install(signal) }.is_ok())
        .then_some(signal)
    });
    let result = work();
    ignored.into_iter().flatten().for_each(|signal| _ = actions::install_ours(signal));
    result
}
