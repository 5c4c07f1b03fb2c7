//! `sigaltstack`. Runtimes set an alternate stack only if there is none, so ours must not show;
//! and a thread that gives up its own needs ours again.

use super::next;
use crate::sampler::run::RUN;
use crate::sampler::signals::actions;
use crate::sampler::threads::{Thread, registry};
use crate::session::quiet::quietly_on;
use crate::session::{handler_masks, thread_life};
use libc::{c_int, stack_t};

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn sigaltstack(stack: *const stack_t, old: *mut stack_t) -> c_int {
    let Some(thread) = actions::has_claimed().then(registry::current).flatten() else {
        // SAFETY: the host's arguments.
        return unsafe { next::sigaltstack(stack, old) };
    };
    // The kernel looks at the stack pointer, so this stays on the host's stack.
    quietly_on(None, |_| {
        // SAFETY: the host's arguments.
        let status = unsafe { next::sigaltstack(stack, old) };
        if let (0, Some(mut current)) = (status, thread.enter()) {
            // SAFETY: after a success, `old` is NULL or filled.
            if let Some(old) = unsafe { old.as_mut() }.filter(|old| Thread::above(old).is_some()) {
                *old = current.hidden_alternate_stack();
            }
            if !stack.is_null() && RUN.is_running() {
                thread_life::fit_alternate_stack(&mut current);
                handler_masks::note_alternate_stack();
            }
        }
        status
    })
}
