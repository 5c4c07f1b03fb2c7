//! A child process that the host never hears of. It sends no SIGCHLD, `wait` does not see it, and it dumps no core.

use super::Errno;

/// Returns what `work` returned in the child. None if that was killed, or could not be made.
///
/// # Safety
/// All signals are blocked, and `work` is safe after a fork that ran no handlers.
pub unsafe fn run(work: impl FnOnce() -> u8) -> Option<u8> {
    let mut status = -1_i32;
    // SAFETY: the child has its own copy of the memory, and never returns. The kernel writes one status.
    unsafe {
        let child = syscall!(SYS_clone, 0, 0, 0, 0, 0).ok()?;
        if child == 0 {
            let _ = syscall!(SYS_prctl, libc::PR_SET_DUMPABLE, 0);
            let _ = syscall!(SYS_exit_group, work());
            crate::base::arch::raise_trap();
        }
        while syscall!(SYS_wait4, child, &raw mut status, libc::__WALL, 0) == Err(Errno(libc::EINTR)) {}
    }
    (status & 0xff == 0).then_some((status >> 8) as u8)
}
