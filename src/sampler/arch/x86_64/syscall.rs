//! The system call instruction.

use core::arch::asm;

/// Returns the kernel's answer as it is. Unlike libc, it leaves errno alone and cannot be cancelled.
///
/// # Safety
/// The arguments must be valid for that call.
#[inline]
pub unsafe fn raw_syscall(number: libc::c_long, arguments: [usize; 6]) -> isize {
    let [a, b, c, d, e, f] = arguments;
    let result: isize;
    // SAFETY: the kernel clobbers only rcx and r11; the caller answers for the call's effects.
    unsafe {
        asm!("syscall", inlateout("rax") number as isize => result,
             in("rdi") a, in("rsi") b, in("rdx") c, in("r10") d, in("r8") e, in("r9") f,
             lateout("rcx") _, lateout("r11") _, options(nostack));
    }
    result
}

/// Asks the kernel, because a thread made by a raw `clone` may have no readable TLS.
pub fn thread_pointer() -> u64 {
    const ARCH_GET_FS: usize = 0x1003;
    let mut base: u64 = 0;
    // SAFETY: the kernel writes one word to `base`.
    unsafe { raw_syscall(libc::SYS_arch_prctl, [ARCH_GET_FS, &raw mut base as usize, 0, 0, 0, 0]) };
    base
}
