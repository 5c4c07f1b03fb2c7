//! What the kernel saves when it delivers a signal.
//!
//! Each `read` gives the word at an address that may have nothing.

use super::{REGISTER_COUNT, resume_flag};
use crate::base::arch::{Registers, WaitingCall, WasInKernel, exempt_call_code};
use core::mem::offset_of;
use core::ops::Range;
use libc::{
    REG_EFL, REG_R8, REG_R9, REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RAX, REG_RBP, REG_RBX,
    REG_RCX, REG_RDI, REG_RDX, REG_RIP, REG_RSI, REG_RSP,
};

const DWARF_ORDER: [libc::c_int; REGISTER_COUNT] = [
    REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8, REG_R9, REG_R10, REG_R11,
    REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
];
const FP_STATE_ALIGNMENT: usize = 64;

/// The kernel's `ucontext`, which is shorter than glibc's. Only the interrupted thread touches it.
#[repr(C)]
pub struct Context {
    flags: u64,
    /// The kernel writes 0 here and never reads it.
    pub link: usize,
    /// The alternate stack. A change takes effect when the handler returns.
    pub stack: libc::stack_t,
    general: [u64; 23],
    fp_state: usize,
    reserved: [u64; 8],
    /// The signal mask. A change takes effect when the handler returns.
    pub mask: u64,
}

/// The address that `makecontext` has given a coroutine to return to.
pub fn coroutine_return(_: &libc::ucontext_t, stack: &[u64]) -> u64 {
    stack.iter().copied().find(|&word| word != 0).unwrap_or(0)
}

impl Context {
    /// With nothing but these registers.
    pub fn at(pc: u64, sp: u64, fp: u64) -> Self {
        // SAFETY: it is all integers and raw pointers.
        let mut context: Self = unsafe { core::mem::zeroed() };
        for (index, value) in [(REG_RIP, pc), (REG_RSP, sp), (REG_RBP, fp)] {
            context.general[index as usize] = value;
        }
        context
    }

    fn register(&self, index: libc::c_int) -> u64 {
        self.general.get(index as usize).copied().unwrap_or(0)
    }

    pub fn pc(&self) -> u64 {
        self.register(REG_RIP)
    }

    pub fn sp(&self) -> u64 {
        self.register(REG_RSP)
    }

    #[inline]
    pub fn registers(&self) -> Registers {
        Registers::all(DWARF_ORDER.map(|index| self.register(index)))
    }

    /// The registers in the signal frame that a restorer has its stack pointer at.
    pub fn registers_at(sp: u64, mut read: impl FnMut(u64) -> Option<u64>) -> Option<Registers> {
        let general = sp.wrapping_add(offset_of!(Self, general) as u64);
        let mut values = [0; REGISTER_COUNT];
        for (value, index) in values.iter_mut().zip(DWARF_ORDER) {
            *value = read(general.wrapping_add(8 * index as u64))?;
        }
        Some(Registers::all(values))
    }

    /// A handler inherits the flag that makes unaligned accesses fault, which HotSpot sets to tell CPUs apart.
    /// Returning restores it.
    #[inline(always)]
    pub fn allow_unaligned_access(&self) {
        const ALIGNMENT_CHECK: u64 = 1 << 18;
        if self.register(REG_EFL) & ALIGNMENT_CHECK != 0 {
            // SAFETY: it clears that one flag.
            unsafe {
                core::arch::asm!("pushfq", "btr qword ptr [rsp], {}", "popfq", const ALIGNMENT_CHECK.ilog2())
            };
        }
    }

    /// The thread is past `raise_trap` already.
    pub fn pass_trap(&mut self) {}

    /// Whether the thread is coming back from a system call or a fault, and not from an interrupt.
    ///
    /// `syscall` leaves its return address in rcx, and a restarted one backs up two bytes.
    pub fn was_in_kernel(&self, read: impl Fn(u64) -> Option<u64>) -> WasInKernel {
        match self.register(REG_RCX).wrapping_sub(self.register(REG_RIP)) {
            0 | 2 => WasInKernel::Yes,
            _ => resume_flag::was_in_fault(self.register(REG_EFL), || read(self.pc())),
        }
    }

    /// Whether the signal has ended a system call early, or made it start again.
    pub fn was_waiting(&self, _: impl Fn(u64) -> Option<u64>) -> bool {
        match self.register(REG_RCX).wrapping_sub(self.register(REG_RIP)) {
            0 => self.register(REG_RAX) == -libc::EINTR as u64,
            distance => distance == 2,
        }
    }

    /// For a system call that is about to start again. One that has yet to begin can look the same.
    pub fn waiting_call(&self, _: impl Fn(u64) -> Option<u64>) -> Option<(WaitingCall, [u64; 4])> {
        (self.register(REG_RCX).wrapping_sub(self.register(REG_RIP)) == 2).then_some(())?;
        let call = match self.register(REG_RAX) {
            // The reads, accepts and mq_timedreceive; recvmsg; recvfrom and recvmmsg
            0 | 19 | 327 | 43 | 288 | 243 => WaitingCall::Read(None),
            47 => WaitingCall::Read(Some(2)),
            45 | 299 => WaitingCall::Read(Some(3)),
            // The writes, sendfile and mq_timedsend; sendmsg; sendto and sendmmsg
            1 | 20 | 328 | 40 | 242 => WaitingCall::Write(None),
            46 => WaitingCall::Write(Some(2)),
            44 | 307 => WaitingCall::Write(Some(3)),
            42 => WaitingCall::Connect,
            // open and creat
            2 | 85 => {
                return Some((WaitingCall::OpenAt, [libc::AT_FDCWD as u64, self.register(REG_RDI), 0, 0]));
            }
            257 | 437 => WaitingCall::OpenAt,
            275 | 276 | 278 => WaitingCall::Splice,
            16 => WaitingCall::Ioctl,
            72 => WaitingCall::Fcntl,
            73 => WaitingCall::Flock,
            202 => WaitingCall::Futex,
            61 => WaitingCall::WaitForChild(2),
            247 => WaitingCall::WaitForChild(3),
            _ => return None,
        };
        Some((call, [REG_RDI, REG_RSI, REG_RDX, REG_R10].map(|index| self.register(index))))
    }

    /// Ends that call with EINTR, as a handler without `SA_RESTART` would have.
    pub fn fail_instead_of_restarting(&mut self) {
        self.general[REG_RAX as usize] = -libc::EINTR as u64;
        self.general[REG_RIP as usize] = self.register(REG_RCX);
    }

    /// For a call that raised SIGSYS and was not made: has the thread try again.
    pub fn repeat_call(&mut self) {
        self.general[REG_RIP as usize] = self.register(REG_RIP).wrapping_sub(2);
    }

    /// Makes such a call for the thread, if it never waits and does the same from inside a handler.
    ///
    /// # Safety
    /// The signal gave this architecture and number.
    pub unsafe fn make_call_if_brief(&mut self, (architecture, number): (u32, libc::c_long)) -> bool {
        const X86_64: u32 = 0xc000_003e;
        let arguments =
            [REG_RDI, REG_RSI, REG_RDX, REG_R10, REG_R8, REG_R9].map(|index| self.register(index) as usize);
        let is_brief = match number {
            // mmap, futex
            9 => arguments[3] as i32 & libc::MAP_ANONYMOUS != 0,
            202 => matches!(arguments[1] as i32 & 0x7f, libc::FUTEX_WAKE | libc::FUTEX_WAKE_BITSET),
            // lseek, munmap, brk, sched_yield, mremap, madvise, getpid, gettimeofday, getrusage, times
            8 | 11 | 12 | 24 | 25 | 28 | 39 | 96 | 98 | 100 => true,
            // getuid, geteuid, getppid, gettid, clock_gettime
            102 | 107 | 110 | 186 | 228 => true,
            _ => false,
        };
        // SAFETY: the host answers for its own call.
        let result =
            (is_brief && architecture == X86_64).then(|| unsafe { super::raw_syscall(number, arguments) });
        // A handler has other protection keys.
        let result = result.filter(|&result| result != -libc::EFAULT as isize);
        result.map(|result| self.general[REG_RAX as usize] = result as u64).is_some()
    }

    /// If the thread is just returning from `exempt_syscall`: the note that it was given.
    #[inline]
    pub fn note_of_exempt_call(&self) -> Option<u64> {
        (self.register(REG_RIP) as usize == exempt_call_code().end - 1).then(|| self.register(REG_R8))
    }

    /// For a handler of the host's: if it has ended a call, marks any mask of that call as spent.
    #[inline]
    pub fn spend_temporary_mask(&mut self, _: impl Fn(u64) -> Option<u64>) {
        if self.register(REG_RAX) == -libc::EINTR as u64
            && self.register(REG_RCX) == self.register(REG_RIP)
            && self.register(REG_R11) == self.register(REG_EFL)
        {
            self.general[REG_R11 as usize] = 0;
        }
    }

    /// Every call can be marked: `syscall` has overwritten r11 with the flags, which are never 0.
    pub fn is_temporary_mask_spent(&self, _: impl Fn(u64) -> Option<u64>) -> Option<bool> {
        Some(self.register(REG_R11) == 0)
    }

    /// The mask of a call that has failed with EINTR. The call's number is gone, though the instruction before it often has that.
    /// The mask's size shows which argument it is.
    pub fn temporary_mask(&self, read: impl Fn(u64) -> Option<u64>) -> Option<u64> {
        const SIZE: u64 = 8;
        (self.register(REG_RAX) == -libc::EINTR as u64).then_some(())?;
        let [first, second, third, fourth, fifth, sixth] =
            [REG_RDI, REG_RSI, REG_RDX, REG_R10, REG_R8, REG_R9].map(|index| self.register(index));
        let given = |address: u64, size: Option<u64>| read(Some(address).filter(|_| size == Some(SIZE))?);
        let of_sigsuspend = || given(first, Some(second));
        let of_ppoll = || given(fourth, Some(fifth));
        let of_epoll = || given(fifth, Some(sixth));
        let of_pselect = || given(read(sixth)?, read(sixth.wrapping_add(8)));
        match read(self.pc().wrapping_sub(8)).map(u64::to_le_bytes) {
            // mov eax, number; syscall. With the prefix, it is r8d.
            Some([prefix, 0xb8, low, high, 0, 0, 0x0f, 0x05]) if prefix != 0x41 => {
                match u16::from_le_bytes([low, high]) {
                    130 => of_sigsuspend(),
                    271 => of_ppoll(),
                    // The last of each are io_uring_enter and io_pgetevents.
                    281 | 441 | 426 => of_epoll(),
                    270 | 333 => of_pselect(),
                    _ => None,
                }
            }
            // A newer glibc clears the unused arguments. Otherwise this could be a poll of eight descriptors.
            _ if third | fourth | fifth | sixth == 0 => of_sigsuspend(),
            _ => of_ppoll().or_else(of_epoll).or_else(of_pselect),
        }
    }

    /// The code that the handler of this frame returns to. `fourth` is that argument of a `handler_address!`.
    ///
    /// # Safety
    /// `context` is part of a signal frame.
    #[inline]
    pub unsafe fn restorer(context: *const Self, _fourth: usize) -> usize {
        // SAFETY: a frame begins with that address.
        unsafe { context.cast::<usize>().sub(1).read() }
    }

    /// If the registers are as the kernel leaves them for a handler: that handler's context.
    ///
    /// # Safety
    /// The pc is at the start of a function.
    pub unsafe fn of_handler_about_to_begin(&self) -> Option<*mut Self> {
        let context = self.register(REG_RDX);
        (context == self.sp().wrapping_add(8)).then_some(context as *mut Self)
    }

    /// Has another handler begin in its place, on a frame that has moved by `shift`.
    pub fn begin_handler(&mut self, handler: usize, shift: isize) {
        for index in [REG_RSP, REG_RSI, REG_RDX] {
            self.general[index as usize] = self.register(index).wrapping_add_signed(shift as i64);
        }
        self.general[REG_RIP as usize] = handler as u64;
    }

    /// Copies the signal frame to the top of `room`. Returns how far it moved, which is 0 if it does not fit.
    ///
    /// # Safety
    /// `context` is part of a signal frame, and the top of `room` is free stack.
    pub unsafe fn copy_frame(context: *mut Self, room: Range<usize>) -> isize {
        const LEGACY_SIZE: usize = 512;
        const MAGIC_OFFSET: usize = 464;
        const EXTENDED_MAGIC: u32 = 0x4650_5853;
        // SAFETY: a frame runs from the restorer's address, just below the context, to the end of
        // the floating-point state, which states its size.
        unsafe {
            let state = (*context).fp_state;
            let [magic, size] = ((state + MAGIC_OFFSET) as *const [u32; 2]).read();
            let size = if magic == EXTENDED_MAGIC { size as usize } else { LEGACY_SIZE };
            let new_state = room.end.wrapping_sub(size) & !(FP_STATE_ALIGNMENT - 1);
            let shift = new_state.wrapping_sub(state) as isize;
            let start = context as usize - 8;
            let copy = start.wrapping_add_signed(shift);
            if !room.contains(&copy) {
                return 0;
            }
            core::ptr::copy(start as *const u8, copy as *mut u8, state + size - start);
            (*((copy + 8) as *mut Self)).fp_state = new_state;
            shift
        }
    }
}
