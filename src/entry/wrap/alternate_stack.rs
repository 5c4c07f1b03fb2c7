//! `sigaltstack`. The host sees its own alternate stack, or none, while the kernel has ours.

use super::next;
use crate::sampler::signals::actions;
use crate::sampler::threads::{Thread, registry};
use crate::session::quiet::quietly_on;
use crate::session::thread_life;
use libc::{c_int, stack_t};

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn sigaltstack(stack: *const stack_t, old: *mut stack_t) -> c_int {
    let Some(thread) = actions::has_claimed().then(registry::current).flatten() else {
        // SAFETY: the host's arguments.
        return unsafe { next::sigaltstack(stack, old) };
    };
    // The kernel answers, with the host's stack in place. It looks at the stack pointer, so that stays too.
    quietly_on(None, |_| {
        let mut current = thread.enter();
        let is_restored = current.as_mut().is_some_and(|current| current.restore_alternate_stack());
        // SAFETY: the host's arguments. After a success, `old` is NULL or filled.
        let status = unsafe {
            let status = next::sigaltstack(stack, old);
            if let Some(old) = old.as_mut().filter(|old| status == 0 && Thread::above(old).is_some()) {
                *old = thread.hosts_stack();
                old.ss_flags = if old.ss_size == 0 { libc::SS_DISABLE } else { libc::SS_ONSTACK };
            }
            status
        };
        if let (true, Some(current)) = (is_restored, &mut current) {
            thread_life::take_alternate_stack(current);
        }
        status
    })
}
