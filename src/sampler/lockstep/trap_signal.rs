//! SIGSYS is ours only while the host has no use for it, and only if no handler could run with it blocked.

use crate::base::fork::reset_in_child;
use crate::base::os::signal::{self, Action, LAST_SIGNAL, bit};
use crate::sampler::delivery::relay;
use crate::sampler::signals::actions;
use crate::sampler::threads::{Thread, registry};
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::SeqCst;

/// Below this are the changes in progress, and above it those that are done.
const DONE: u32 = 1 << 16;

/// The host's changes of the signal's action. Anyone may touch it.
static CHANGES: AtomicU32 = AtomicU32::new(0);

reset_in_child! {
    CHANGES.store(0, SeqCst);
}

/// Returns a token for `is_unchanged`, if the calling thread can be guarded.
pub(super) fn claim() -> Option<u32> {
    let changes = Some(CHANGES.load(SeqCst)).filter(|changes| changes.is_multiple_of(DONE))?;
    // A handler finds the guard by this stack, with no system call.
    Thread::above(&signal::alternate_stack())?;
    // One that was set by a raw system call has no relay to lift the guard.
    let is_safe = |action: Action| {
        !action.has_handler()
            || action.mask & bit(libc::SIGSYS) == 0
            || actions::is_ours(&action)
            || relay::behind(action.handler) != action.handler
    };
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
