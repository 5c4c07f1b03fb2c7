//! The actions that the host has set for the signals whose real handler is ours.
//!
//! Our handler is never removed, because a late signal would kill the process.

use super::{USUAL_SPARE, primary};
use crate::base::os::Result;
use crate::base::os::signal::{Action, LAST_SIGNAL, bit};
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicU64, AtomicUsize};

/// glibc keeps these two for itself, and no call of libc can block them.
const GLIBC_CANCEL: i32 = 32;
const GLIBC_SETXID: i32 = 33;
const VERSIONS: usize = 8;

/// Anyone may read or write at any time. Each write goes to a fresh version, so readers never wait.
struct SharedAction {
    versions: [[AtomicU64; 4]; VERSIONS],
    written: AtomicUsize,
    current: AtomicUsize,
}

// SAFETY: all zeros is a valid atomic, and stands for the default action.
static HOST_ACTIONS: [SharedAction; 6] = unsafe { core::mem::zeroed() };
static HANDLER: AtomicUsize = AtomicUsize::new(0);
static CLAIMED: AtomicU64 = AtomicU64::new(0);

impl SharedAction {
    fn of(signal: i32) -> &'static Self {
        match signal {
            USUAL_SPARE => &HOST_ACTIONS[1],
            libc::SIGTRAP => &HOST_ACTIONS[4],
            libc::SIGSYS if primary() != signal => &HOST_ACTIONS[5],
            GLIBC_CANCEL => &HOST_ACTIONS[2],
            GLIBC_SETXID => &HOST_ACTIONS[3],
            _ => &HOST_ACTIONS[0],
        }
    }

    fn version(&self, number: usize) -> Action {
        let [handler, flags, restorer, mask] =
            self.versions[number % VERSIONS].each_ref().map(|word| word.load(Relaxed));
        Action { handler: handler as usize, flags, restorer: restorer as usize, mask }
    }

    fn replace(&self, action: &Action) -> Action {
        let number = self.written.fetch_add(1, Relaxed).wrapping_add(1);
        let words = [action.handler as u64, action.flags, action.restorer as u64, action.mask];
        self.versions[number % VERSIONS].iter().zip(words).for_each(|(slot, word)| slot.store(word, Relaxed));
        let old = self.version(self.current.load(Acquire));
        self.current.store(number, Release);
        old
    }
}

/// Takes over the primary signal and the `spare` that is about to be used, or takes them back.
///
/// # Safety
/// `handler` is the sampling handler.
pub unsafe fn claim_sampling_signals(handler: usize, spare: i32) -> Result<()> {
    HANDLER.store(handler, Release);
    CLAIMED.fetch_or(bit(primary()) | bit(spare), Release);
    claim(primary()).and(claim(spare))
}

/// Returns a signal that reaches even threads which block all they can, with our handler on it.
pub fn claim_unblockable_signal() -> Option<i32> {
    // glibc installs its handlers when the first thread is created, and when the first is cancelled.
    // One that is there can be chained to. Until then, the other stays free for longer.
    let signal = if Action::of(GLIBC_SETXID).has_handler() { GLIBC_SETXID } else { GLIBC_CANCEL };
    let current = Action::of(signal);
    let is_cancelling = signal == GLIBC_CANCEL && current.has_handler() && !is_ours(&current);
    (!is_cancelling && claim(signal).is_ok()).then_some(signal)
}

/// For a signal that we do not share: any action that the host sets replaces ours. Returns whether we have it.
pub fn claim_if_default(signal: i32) -> bool {
    let current = Action::of(signal);
    if is_claimed(signal) || current.handler != libc::SIG_DFL {
        return !is_claimed(signal) && is_ours(&current);
    }
    SharedAction::of(signal).replace(&current);
    // SAFETY: the sampling handler may run at any time, and so may one that another thread has just set.
    unsafe {
        match ours(libc::SA_RESTART).install(signal) {
            Ok(old) if old.handler == libc::SIG_DFL || is_ours(&old) => true,
            Ok(old) => {
                let _ = old.install(signal);
                false
            }
            Err(_) => false,
        }
    }
}

fn ours(flags: i32) -> Action {
    Action::new(HANDLER.load(Acquire), libc::SA_SIGINFO | libc::SA_ONSTACK | flags, u64::MAX)
}

fn claim(signal: i32) -> Result<()> {
    let current = Action::of(signal);
    if is_ours(&current) {
        Ok(())
    } else if current == ignoring(&current) {
        // We installed it for the host, which may have set another since.
        install_ours(signal)
    } else {
        replace_hosts(signal, &current).map(drop)
    }
}

/// Its restorer tells it from an action that libc installed.
fn ignoring(like: &Action) -> Action {
    Action::new(libc::SIG_IGN, like.flags as i32, like.mask)
}

/// Even with a handler that does nothing, a signal would end the host's waits.
pub fn ignore_primary_like_host(is_unused: impl FnOnce() -> bool) {
    let is_ignored = || hosts(primary()).handler == libc::SIG_IGN;
    if is_ignored() && is_ours(&Action::of(primary())) && is_unused() {
        // SAFETY: ignoring a signal runs no code.
        let _ = unsafe { ignoring(&hosts(primary())).install(primary()) };
        // The host may have changed its mind meanwhile.
        if !is_ignored() {
            let _ = install_ours(primary());
        }
    }
}

pub fn is_claimed(signal: i32) -> bool {
    (1..=LAST_SIGNAL).contains(&signal) && CLAIMED.load(Acquire) & bit(signal) != 0
}

/// The sampling signals that are in use, or have been.
pub fn claimed() -> impl Iterator<Item = i32> {
    [primary(), USUAL_SPARE, libc::SIGTRAP].into_iter().filter(|&signal| is_claimed(signal))
}

pub fn has_claimed() -> bool {
    HANDLER.load(Acquire) != 0
}

pub fn is_ours(action: &Action) -> bool {
    action.has_handler() && action.handler == HANDLER.load(Acquire)
}

pub fn hosts(signal: i32) -> Action {
    let shared = SharedAction::of(signal);
    shared.version(shared.current.load(Acquire))
}

/// Returns the host's previous action.
pub fn replace_hosts(signal: i32, action: &Action) -> Result<Action> {
    let old = SharedAction::of(signal).replace(action);
    install_ours(signal).map(|()| old)
}

pub fn install_ours(signal: i32) -> Result<()> {
    // Only the host's signals ever interrupt a call, so the host decides on restarting.
    let host = hosts(signal);
    let restart = if host.has_handler() && !host.has_flag(libc::SA_RESTART) { 0 } else { libc::SA_RESTART };
    // SAFETY: the sampling handler may run at any time.
    unsafe { ours(restart).install(signal) }.map(drop)
}
