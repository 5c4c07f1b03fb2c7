//! SIGSYS is ours only while the host has no use for it, and only if no handler could run with it blocked.

use crate::base::fork::reset_in_child;
use crate::base::os::signal::{self, Action, LAST_SIGNAL, bit};
use crate::sampler::signals::actions;
use crate::sampler::threads::{Thread, registry};
use core::sync::atomic::Ordering::SeqCst;
use core::sync::atomic::{AtomicBool, AtomicU32};

/// Below this are the changes in progress, and above it those that are done.
const DONE: u32 = 1 << 16;

/// The host's changes of the signal's action. Anyone may touch it.
static CHANGES: AtomicU32 = AtomicU32::new(0);
static IS_WANTED: AtomicBool = AtomicBool::new(false);

reset_in_child! {
    CHANGES.store(0, SeqCst);
}

/// From now on, the host's handlers should run with the signal unblocked.
pub fn want() {
    IS_WANTED.store(true, SeqCst);
}

/// Whether that is so, and the host has no use for the signal.
pub fn is_wanted() -> bool {
    IS_WANTED.load(SeqCst) && is_free(&Action::of(libc::SIGSYS))
}

fn is_free(action: &Action) -> bool {
    !action.has_handler() || actions::is_ours(action)
}

/// Returns a token for `is_unchanged`, if the calling thread can be guarded.
pub(super) fn claim() -> Option<u32> {
    let changes = Some(CHANGES.load(SeqCst)).filter(|changes| changes.is_multiple_of(DONE))?;
    // Our handler finds the guard by this stack, with no system call.
    Thread::above(&signal::alternate_stack())?;
    // A handler that was set by a raw system call may block it.
    let is_safe = |action: Action| is_free(&action) || action.mask & bit(libc::SIGSYS) == 0;
    ((1..=LAST_SIGNAL).map(Action::of).all(is_safe) && actions::claim_if_default(libc::SIGSYS))
        .then_some(changes)
}

/// A thread puts its guard up and then asks, and the host announces a change and then looks, so one sees the other.
pub(super) fn is_unchanged(token: u32) -> bool {
    CHANGES.load(SeqCst) == token
}

/// Call it before the host sets the action, and then wait until `is_unused`.
pub fn begin_change() {
    CHANGES.fetch_add(1, SeqCst);
}

pub fn is_unused() -> bool {
    !registry::all().any(Thread::is_guarded)
}

pub fn end_change() {
    CHANGES.fetch_add(DONE - 1, SeqCst);
}
