//! Lets a signal of the host's decide whether a system call restarts, though one of ours came at the same time.
//!
//! A trap or a CPU timer that comes due in a wait is sent when the wait ends, and the kernel delivers it first. It decides whether
//! the call starts again, and it ends any temporary mask that the call had, which may be all that let the host's signal through.
//! One that comes due as a handler of the host's returns finds the same registers, so that handler marks them.

use super::forward::deliver;
use super::relay;
use crate::base::arch::Context;
use crate::base::event::Trigger;
use crate::base::glibc;
use crate::base::os::blocking::would_wait;
use crate::base::os::memory::read_checked;
use crate::base::os::signal::{self, Action, Info, bit};
use crate::sampler::events;
use crate::sampler::signals::{Origin, actions};

/// Call it last in the handler of `ours`. That `is_chained` if a handler of the host's has called it, and then it must return.
///
/// # Safety
/// The pointers are the handler's own, and none of our frames needs dropping: this may not return.
#[cold]
pub unsafe fn leave_to_hosts_signal(ours: i32, info: *mut Info, context: *mut Context, is_chained: bool) {
    // SAFETY: only this thread touches it.
    let interrupted = unsafe { &mut *context };
    let waiting = signal::pending() & !bit(ours);
    match hosts_first(waiting & !interrupted.mask) {
        // A call that need not wait goes ahead, as if the host's signal had come just before it.
        Some((_, action))
            if !action.has_flag(libc::SA_RESTART)
                && interrupted.waiting_call(read_checked).is_some_and(would_wait) =>
        {
            interrupted.fail_instead_of_restarting()
        }
        // The mask can be a guess, and a wall timer ends waits that have none.
        None if waiting & interrupted.mask != 0
            && (ours == libc::SIGTRAP
                || events::running().all(|event| event.trigger() != Trigger::WallTimer)) =>
        {
            let Some((first, action, mask)) = kept_waiting(ours, waiting, interrupted) else { return };
            if is_chained {
                interrupted.spend_temporary_mask(glibc::code::read);
                // Another of ours would go first again.
                signal::let_through(mask | bit(ours));
            } else if let Some(taken) = take_hosts(first) {
                // SAFETY: the caller's promise.
                unsafe { deliver(taken, &action, info, context, mask) };
            }
        }
        _ => {}
    }
}

/// The signal among `waiting` that would have ended a wait through the call's own mask, with its action and that mask.
fn kept_waiting(ours: i32, waiting: u64, context: &Context) -> Option<(i32, Action, u64)> {
    let is_spent = context.is_temporary_mask_spent(glibc::code::read);
    let mask = context.temporary_mask(read_checked).filter(|_| is_spent != Some(true))?;
    let (signal, action) = hosts_first(waiting & !mask)?;
    let is_relayed = actions::is_claimed(signal) || relay::behind(action.handler) != action.handler;
    // In doubt, the signal is left for the next wait. But a trap may end that one too.
    let is_due = ours == libc::SIGTRAP || is_spent.is_some() && is_relayed && mask & bit(ours) == 0;
    is_due.then_some((signal, action, mask))
}

/// The first of these that the host handles.
fn hosts_first(signals: u64) -> Option<(i32, Action)> {
    let action =
        |signal: i32| if actions::is_claimed(signal) { actions::hosts(signal) } else { Action::of(signal) };
    (1..=signal::LAST_SIGNAL)
        .filter(|&signal| signals & bit(signal) != 0)
        .map(|signal| (signal, action(signal)))
        .find(|(_, action)| action.has_handler() && !actions::is_ours(action))
}

/// None if another thread has been quicker, or if it is ours after all.
fn take_hosts(signal: i32) -> Option<Info> {
    let taken = signal::take_pending(signal)?;
    if actions::is_claimed(signal) && Origin::of(&taken) != Origin::Host {
        signal::send_again(&taken, true);
        return None;
    }
    Some(taken)
}
