//! What the kernel calls in place of a host's handler.

use super::frame;
use crate::sampler::arch::{self, Context};
use crate::sampler::stubs::Stubs;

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

/// `above_return` is just above the return address, where the kernel puts the context.
unsafe extern "C" fn prepare(number: usize, context: *mut Context, above_return: usize) -> Destination {
    // Another handler may be calling its predecessor as a function.
    let is_from_kernel = context as usize == above_return;
    // SAFETY: the kernel called us with that context. A frame that it had no reason to put on our stack stays put.
    let shift = if is_from_kernel { unsafe { frame::move_for_host(context, true) } } else { 0 };
    Destination { handler: HANDLERS.function(number), shift }
}

/// What to install for `handler`.
pub fn in_front_of(handler: usize) -> usize {
    HANDLERS.stub_for(stubs as *const () as usize, handler)
}

/// The host's handler, given what is installed.
pub fn behind(installed: usize) -> usize {
    HANDLERS.function_behind(stubs as *const () as usize, installed)
}
