//! Gives the host a signal of its own, as the kernel would have.

use super::{frame, relay};
use crate::base::arch::{self, Context};
use crate::base::glibc;
use crate::base::os::signal::{self, Action, Info, bit};
use crate::sampler::signals::{self, actions};

/// Left in a context that the host has been given, in case its handler chains back to ours.
const FORWARDED: usize = 1;

pub fn is_forwarded(context: &Context) -> bool {
    context.link == FORWARDED
}

/// For a signal that we share with the host. `mask` is the one that was in force when it came.
///
/// # Safety
/// The pointers are the handler's own, and none of our frames needs dropping: this may not return.
#[cold]
pub unsafe fn forward(signal: i32, info: *mut Info, context: *mut Context, mask: u64) {
    // SAFETY: the context is valid, and only this thread touches it.
    unsafe { (*context).link = FORWARDED };
    let action = actions::hosts(signal);
    if action.handler == libc::SIG_IGN {
        return;
    }
    if !actions::is_ours(&Action::of(signal)) {
        // Another handler has replaced ours and is calling its predecessor.
        if action.has_handler() {
            // SAFETY: the host installed it.
            unsafe { call(action.handler, signal, info, context) };
        }
        return;
    }
    if !action.has_handler() {
        // SAFETY: the default action runs no code, and `info` is valid. The signal is fatal on our return.
        unsafe {
            let _ = Action::default().install(signal);
            signal::send_again(&*info, true);
        }
        return;
    }
    if action.has_flag(libc::SA_RESETHAND) {
        let _ = actions::replace_hosts(signal, &Action { handler: libc::SIG_DFL, ..action });
    }
    let action = Action { mask: action.mask & !(bit(signals::spare()) & !bit(signal)), ..action };
    // SAFETY: ours is the real handler, so the kernel called us.
    unsafe { enter(&action, signal, info, context, mask) }
}

/// Gives our signal's frame to one of the host's, which has a handler and is `taken` from the pending ones.
///
/// # Safety
/// As for `forward`, and the kernel called our handler.
#[cold]
pub unsafe fn deliver(taken: Info, action: &Action, info: *mut Info, context: *mut Context, mask: u64) {
    // SAFETY: the caller's promise. The default action runs no code, and any other is the host's.
    unsafe {
        *info = taken;
        if actions::is_claimed(taken.signal) {
            return forward(taken.signal, info, context, mask);
        }
        if action.has_flag(libc::SA_RESETHAND)
            && let Ok(replaced) = (Action { handler: libc::SIG_DFL, ..*action }).install(taken.signal)
            && replaced != *action
        {
            // Another thread set it a moment ago.
            let _ = replaced.install(taken.signal);
        }
        enter(
            &Action { handler: relay::behind(action.handler), ..*action },
            taken.signal,
            info,
            context,
            mask,
        )
    }
}

/// # Safety
/// As for `deliver`.
unsafe fn enter(action: &Action, signal: i32, info: *mut Info, context: *mut Context, mask: u64) {
    let own_bit = if action.has_flag(libc::SA_NODEFER) { 0 } else { bit(signal) };
    let mask = mask | action.mask | own_bit;
    // The host has turned it on since we started. Each of our frames must now return, so its handler runs above them.
    if arch::has_shadow_stack() {
        // SAFETY: only this thread touches the context, and the host installed the handler.
        unsafe {
            (*context).spend_temporary_mask(glibc::code::read);
            signal::set_mask(mask);
            return call(action.handler, signal, info, context);
        }
    }

    frame::look_for_go();
    // SAFETY: the kernel made the frame.
    let shift = unsafe { relay::move_for_host(context, action.has_flag(libc::SA_ONSTACK)) };
    // SAFETY: both pointers moved with the frame.
    unsafe {
        arch::enter_handler(
            action.handler,
            signal,
            info.wrapping_byte_offset(shift).cast(),
            context.wrapping_byte_offset(shift),
            mask,
        )
    }
}

/// # Safety
/// `handler` is a signal handler, and the pointers are those of a signal frame.
unsafe fn call(handler: usize, signal: i32, info: *mut Info, context: *mut Context) {
    type Handler = unsafe extern "C" fn(i32, *mut Info, *mut Context);
    // SAFETY: a handler of fewer arguments ignores the rest.
    unsafe { core::mem::transmute::<usize, Handler>(handler)(signal, info, context) }
}
