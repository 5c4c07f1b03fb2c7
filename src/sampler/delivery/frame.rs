//! Moves a signal frame to the stack that the host expects it on.

use crate::sampler::arch::{Context, RED_ZONE};
use crate::sampler::os::signal::{Action, contains};
use crate::sampler::threads::Thread;

/// Returns how far the frame moved. `wants_alternate` says that the host's handler has `SA_ONSTACK`.
///
/// # Safety
/// The kernel made the frame that holds `context`, and the caller is its handler.
pub unsafe fn move_for_host(context: *mut Context, wants_alternate: bool) -> isize {
    // SAFETY: the context is valid, and only this thread touches it.
    let (set, sp) = unsafe { ((*context).stack, (*context).sp() as usize) };
    // A signal that interrupts a move stays where it is, or it would land on the copy.
    if !contains(&set, context as usize) || contains(&set, sp) {
        return 0;
    }
    let below_sp = sp.wrapping_sub(RED_ZONE);
    let room = match Thread::above(&set).map(Thread::hosts_stack) {
        _ if !wants_alternate => 0..below_sp,
        None => return 0,
        Some(_) if has_go_runtime() => return 0,
        Some(hosts) if contains(&hosts, sp) => hosts.ss_sp as usize..below_sp,
        Some(hosts) if hosts.ss_size != 0 => {
            hosts.ss_sp as usize..(hosts.ss_sp as usize).wrapping_add(hosts.ss_size)
        }
        Some(_) => 0..below_sp,
    };
    // SAFETY: the kernel would have put the frame there, and it is on another stack now.
    unsafe { Context::copy_frame(context, room) }
}

/// Go asks the kernel for the alternate stack, adopts ours, and dies if a handler runs anywhere else.
/// It is known by the way it handles its preemption signal.
fn has_go_runtime() -> bool {
    let action = Action::of(libc::SIGURG);
    [libc::SA_ONSTACK, libc::SA_SIGINFO, libc::SA_RESTART].into_iter().all(|flag| action.has_flag(flag))
        && action.mask.count_ones() > 32
}
