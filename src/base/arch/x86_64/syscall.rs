//! The system call instruction.

use core::arch::asm;

/// In r12 during a system call of ours, so that the events in it are not taken for the host's.
pub(super) const OWN_CALL_MARK: u64 = 0x7369_6770_726f_66ff;
pub const RT_SIGRETURN: u64 = 15;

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
        asm!("syscall", "xor r12d, r12d", inlateout("rax") number as isize => result, inout("r12") OWN_CALL_MARK => _,
             in("rdi") a, in("rsi") b, in("rdx") c, in("r10") d, in("r8") e, in("r9") f,
             lateout("rcx") _, lateout("r11") _, options(nostack));
    }
    result
}

/// Makes a thread that libc does not know of, which runs `body` and ends with its result. Returns the kernel's answer.
///
/// # Safety
/// The stack is free and its top aligned, `flags` are of a thread, and `tid` lasts as long as it does.
pub unsafe fn start_thread(
    flags: i32,
    stack_top: usize,
    tls: usize,
    tid: *mut i32,
    body: extern "C" fn() -> i32,
) -> isize {
    const EXIT: i32 = 60;
    let result: isize;
    // SAFETY: the new thread never leaves this code, and the old one sees a system call.
    unsafe {
        asm!("syscall", "test rax, rax", "jnz 2f",
             "xor ebp, ebp", "call r9", "mov edi, eax", "mov eax, {exit}", "syscall",
             "2:", exit = const EXIT, inlateout("rax") libc::SYS_clone as isize => result,
             in("rdi") flags as usize, in("rsi") stack_top, in("rdx") tid, in("r10") tid, in("r8") tls, in("r9") body,
             lateout("rcx") _, lateout("r11") _, options(nostack));
    }
    result
}

/// Raises SIGTRAP with no system call.
///
/// # Safety
/// It is not blocked, and its handler calls `Context::pass_trap`.
pub unsafe fn raise_trap() {
    // SAFETY: the caller's promise.
    unsafe { asm!("int3") };
}

/// Asks the kernel, because a thread made by a raw `clone` may have no readable TLS.
pub fn thread_pointer() -> u64 {
    const ARCH_GET_FS: usize = 0x1003;
    let mut base: u64 = 0;
    // SAFETY: the kernel writes one word to `base`.
    unsafe { raw_syscall(libc::SYS_arch_prctl, [ARCH_GET_FS, &raw mut base as usize, 0, 0, 0, 0]) };
    base
}

/// None if the host has made `cpuid` fault in this thread.
pub(super) fn cpuid(leaf: u32) -> Option<core::arch::x86_64::CpuidResult> {
    const ARCH_GET_CPUID: usize = 0x1011;
    // SAFETY: no memory is involved.
    let is_enabled = unsafe { raw_syscall(libc::SYS_arch_prctl, [ARCH_GET_CPUID, 0, 0, 0, 0, 0]) } != 0;
    is_enabled.then(|| core::arch::x86_64::__cpuid(leaf))
}

/// Makes Valgrind's client request that asks so. A real CPU only rotates a register back to where it was.
pub fn is_under_valgrind() -> bool {
    const RUNNING_ON_VALGRIND: u64 = 0x1001;
    let (request, mut answer) = ([RUNNING_ON_VALGRIND, 0, 0, 0, 0, 0], 0_u64);
    // SAFETY: Valgrind reads the request and sets rdx, and otherwise no register changes.
    unsafe {
        asm!("rol rdi, 3", "rol rdi, 13", "rol rdi, 61", "rol rdi, 51", "xchg rbx, rbx",
             in("rax") request.as_ptr(), inout("rdx") answer, options(nostack));
    }
    answer != 0
}
