//! What the kernel calls in place of a host's handler.

use super::frame;
use crate::base::arch::{self, Context};
use crate::base::glibc;
use crate::base::stubs::Stubs;

static HANDLERS: Stubs = Stubs::new();

/// Returned in two registers.
#[repr(C)]
struct Destination {
    handler: usize,
    shift: isize,
}

#[unsafe(naked)]
extern "C" fn stubs() {
    arch::numbered_stubs!(enter)
}

#[unsafe(naked)]
extern "C" fn enter() {
    arch::prepare_then_enter_handler!(prepare)
}

/// If it is not from the kernel, another handler is calling its predecessor as a function.
unsafe extern "C" fn prepare(number: usize, context: *mut Context, is_from_kernel: bool) -> Destination {
    // SAFETY: the kernel called us with that context. A frame that it had no reason to put on our stack stays put.
    let shift = if is_from_kernel { unsafe { move_for_host(context, true) } } else { 0 };
    Destination { handler: HANDLERS.function(number), shift }
}

/// Readies a frame for the host's handler, and returns how far it moved. The kernel stacks up the frames of signals that are pending together, each
/// interrupting the last one's relay before its first instruction. Those are moved first.
///
/// # Safety
/// As for `frame::move_for_host`.
pub(super) unsafe fn move_for_host(context: *mut Context, wants_alternate: bool) -> isize {
    // SAFETY: the caller's promise. A handler that has not begun has its own frame at its stack pointer.
    unsafe {
        let entry = (*context).pc() as usize;
        if behind(entry) != entry
            && (entry - stubs as *const () as usize).is_multiple_of(arch::STUB_BYTES)
            && let Some(earlier) = (*context).of_handler_about_to_begin()
        {
            let shift = move_for_host(earlier, true);
            (*context).begin_handler(behind(entry), shift);
        }
        (*context).spend_temporary_mask(glibc::code::read);
        frame::move_for_host(context, wants_alternate)
    }
}

/// What to install for `handler`.
pub fn in_front_of(handler: usize) -> usize {
    HANDLERS.stub_for(stubs as *const () as usize, handler)
}

/// The host's handler, given what is installed.
pub fn behind(installed: usize) -> usize {
    HANDLERS.function_behind(stubs as *const () as usize, installed)
}
