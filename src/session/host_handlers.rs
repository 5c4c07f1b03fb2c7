//! The two changes that we make to the host's other signal actions. It reads back what it set.
//!
//! Many handlers block every signal, which would charge their time to the code they interrupted, so
//! the sampling signals are taken out of their masks, as is SIGSYS where `lockstep` needs it. And each goes behind a relay, which hides our stack.

use crate::base::os::owner;
use crate::base::os::signal::{Action, LAST_SIGNAL, bit};
use crate::sampler;
use crate::sampler::delivery::{self, relay};
use crate::sampler::lockstep::trap_signal;
use crate::sampler::signals::{self, actions};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};

/// The bits that were taken out of the mask of this handler. Whoever sets a signal's action writes it.
struct Change {
    handler: AtomicUsize,
    unblocked: AtomicU64,
}

static CHANGES: [Change; LAST_SIGNAL as usize + 1] =
    [const { Change { handler: AtomicUsize::new(0), unblocked: AtomicU64::new(0) } };
        LAST_SIGNAL as usize + 1];

/// What to give the kernel for an action of the host's.
pub fn to_real(hosts: &Action) -> Action {
    if !hosts.has_handler() || actions::is_ours(hosts) {
        return *hosts;
    }
    // If the host handles a sampling signal too, its mask may be keeping the two handlers apart.
    let is_unused = |&signal: &i32| sampler::is_active() && !actions::hosts(signal).has_handler();
    let unused: u64 = [signals::primary(), signals::spare()].into_iter().filter(is_unused).map(bit).sum();
    let traps = hosts.mask & bit(libc::SIGSYS);
    let unused = unused | if traps != 0 && trap_signal::is_wanted() { traps } else { 0 };
    Action { handler: relay::in_front_of(hosts.handler), mask: hosts.mask & !unused, ..*hosts }
}

/// What the host set, given the action that the kernel has for `signal`.
pub fn to_hosts(signal: i32, real: &Action) -> Action {
    if actions::is_ours(real) {
        return actions::hosts(signal);
    }
    let handler = relay::behind(real.handler);
    let change = CHANGES.get(signal as usize).filter(|change| change.handler.load(Relaxed) == handler);
    Action { handler, mask: real.mask | change.map_or(0, |change| change.unblocked.load(Relaxed)), ..*real }
}

/// Call it once the kernel has `real` in the place of `hosts`.
pub fn note(signal: i32, hosts: &Action, real: &Action) {
    if signal == libc::SIGURG {
        delivery::look_for_go();
    }
    let unblocked = hosts.mask & !real.mask;
    let is_new = |change: &&Change| unblocked != 0 || change.unblocked.load(Relaxed) != 0;
    if let Some(change) = CHANGES.get(signal as usize).filter(is_new).filter(|_| owner::is_caller()) {
        change.handler.store(hosts.handler, Relaxed);
        change.unblocked.store(unblocked, Relaxed);
    }
}

/// Goes over the actions that are set already.
pub fn fit_all() {
    (1..=LAST_SIGNAL).filter(|signal| !(32..libc::SIGRTMIN()).contains(signal)).for_each(fit);
}

/// For a signal that is about to become ours, whose action is then kept as the host's.
pub fn unfit(signal: i32) {
    let real = Action::of(signal);
    let hosts = to_hosts(signal, &real);
    if hosts != real && !actions::is_claimed(signal) {
        // SAFETY: the host installed this handler.
        let _ = unsafe { hosts.install(signal) };
    }
}

/// For an action that libc has set by itself.
pub fn fit(signal: i32) {
    let old = Action::of(signal);
    let hosts = to_hosts(signal, &old);
    let new = to_real(&hosts);
    if new == old || actions::is_ours(&old) || actions::is_claimed(signal) {
        return;
    }
    // SAFETY: both lead to handlers that the host installed.
    match unsafe { new.install(signal) } {
        // SAFETY: as above. Another thread set this action a moment ago.
        Ok(replaced) if replaced != old => _ = unsafe { replaced.install(signal) },
        _ => note(signal, &hosts, &new),
    }
}
