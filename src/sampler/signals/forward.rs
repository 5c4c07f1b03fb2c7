//! Gives the host a signal of its own, as the kernel would have.

use super::actions;
use crate::sampler::arch::{self, Context};
use crate::sampler::os::signal::{self, Action, Info, bit};

/// Left in a context that the host has been given, in case its handler chains back to ours.
const FORWARDED: usize = 1;

/// `keep_unblocked` are signals that stay open while the host's handler runs.
///
/// # Safety
/// The arguments are the handler's own, and none of our frames needs dropping: this may not return.
#[cold]
pub unsafe fn forward(signal: i32, info: *mut Info, context: *mut Context, keep_unblocked: u64) {
    // SAFETY: the context is valid, and only this thread touches it.
    let (link, stack, sp, mask) = unsafe {
        (
            core::mem::replace(&mut (*context).link, FORWARDED),
            (*context).stack,
            (*context).sp(),
            (*context).mask,
        )
    };
    let action = actions::hosts(signal);
    if link == FORWARDED || action.handler == libc::SIG_IGN {
        return;
    }
    if !actions::is_ours(&Action::of(signal)) {
        // Another handler has replaced ours and is calling its predecessor.
        if action.has_handler() {
            type Handler = unsafe extern "C" fn(i32, *mut Info, *mut Context);
            // SAFETY: the host installed it as a handler, and one of fewer arguments ignores the rest.
            unsafe { core::mem::transmute::<usize, Handler>(action.handler)(signal, info, context) };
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

    let is_on_alternate_stack = |address: usize| address.wrapping_sub(stack.ss_sp as usize) < stack.ss_size;
    let must_move = !action.has_flag(libc::SA_ONSTACK)
        && is_on_alternate_stack(context as usize)
        && !is_on_alternate_stack(sp as usize);
    // SAFETY: the kernel called us, so this is a whole signal frame, and it is on another stack.
    let shift = if must_move { unsafe { Context::copy_to_interrupted_stack(context) } } else { 0 };
    let own_bit = if action.has_flag(libc::SA_NODEFER) { 0 } else { bit(signal) };
    signal::set_mask(mask | action.mask & !keep_unblocked | own_bit);
    // SAFETY: both pointers moved with the frame.
    unsafe {
        arch::enter_handler(
            action.handler,
            signal,
            info.wrapping_byte_offset(shift).cast(),
            context.wrapping_byte_offset(shift),
        )
    }
}
