//! What the kernel saves when it delivers a signal.
//!
//! From low to high, a signal frame is the `siginfo`, the context, records of further registers, and a frame record.
//! Each `read` gives the word at an address that may have nothing.

use super::code::SIGRETURN_CODE;
use super::registers::{FP, PC, REGISTER_COUNT, RETURN_ADDRESS, SP};
use crate::base::arch::{Registers, WaitingCall, WasInKernel, exempt_call_code};
use core::mem::offset_of;
use core::ops::Range;

pub(super) const INFO_BYTES: usize = 128;
/// The room for records, unless one of them extends it.
const RECORDS_BYTES: usize = 4096;
const FRAME_RECORD_BYTES: usize = 16;
const SYSTEM_CALL: u32 = 0xd400_0001;
/// The register that has a system call's number, and keeps it.
const NUMBER: usize = 8;
const MAX_NUMBER: u32 = 1023;
/// In the half of that register which the kernel ignores.
const MASK_IS_SPENT: u64 = 1 << 32;
const INTERRUPTED: u64 = -libc::EINTR as u64;

/// The kernel's `ucontext` up to its records. Only the interrupted thread touches it.
#[repr(C, align(16))]
pub struct Context {
    flags: u64,
    /// The kernel writes 0 here and never reads it.
    pub link: usize,
    /// The alternate stack. A change takes effect when the handler returns.
    pub stack: libc::stack_t,
    /// The signal mask. A change takes effect when the handler returns.
    pub mask: u64,
    unused: [u64; 16],
    fault_address: u64,
    general: [u64; REGISTER_COUNT],
    state: u64,
}

const _: () = assert!(offset_of!(Context, general) == 184 && size_of::<Context>() == 464);

/// The kernel's `extra_context`, a record that says where those go on that do not fit.
#[repr(C)]
struct Extra {
    magic: u32,
    size: u32,
    start: usize,
    bytes: u32,
}

/// The address that `makecontext` has given a coroutine to return to.
pub fn coroutine_return(context: &libc::ucontext_t, _stack: &[u64]) -> u64 {
    context.uc_mcontext.regs[RETURN_ADDRESS]
}

/// No CPU here has any.
pub fn detect_signs_of_faults() {}

fn instruction_at(address: u64, read: &impl Fn(u64) -> Option<u64>) -> Option<u32> {
    read(address & !7).map(|words| (words >> (8 * (address & 4))) as u32)
}

impl Context {
    /// With nothing but these registers.
    pub fn at(pc: u64, sp: u64, fp: u64) -> Self {
        // SAFETY: it is all integers and raw pointers.
        let mut context: Self = unsafe { core::mem::zeroed() };
        (context.general[PC], context.general[SP], context.general[FP]) = (pc, sp, fp);
        context
    }

    pub fn pc(&self) -> u64 {
        self.general[PC]
    }

    pub fn sp(&self) -> u64 {
        self.general[SP]
    }

    #[inline]
    pub fn registers(&self) -> Registers {
        Registers::all(self.general)
    }

    /// The registers in the signal frame that a restorer has its stack pointer at.
    pub fn registers_at(sp: u64, mut read: impl FnMut(u64) -> Option<u64>) -> Option<Registers> {
        let general = sp.wrapping_add((INFO_BYTES + offset_of!(Self, general)) as u64);
        let mut values = [0; REGISTER_COUNT];
        for (index, value) in values.iter_mut().enumerate() {
            *value = read(general.wrapping_add(8 * index as u64))?;
        }
        Some(Registers::all(values))
    }

    /// Here no flag makes unaligned accesses fault.
    #[inline(always)]
    pub fn allow_unaligned_access(&self) {}

    /// Has the thread go on after `raise_trap`.
    pub fn pass_trap(&mut self) {
        self.general[PC] += 4;
    }

    fn number(&self) -> u32 {
        self.general[NUMBER] as u32
    }

    /// Whether a system call instruction is so many bytes before the pc.
    fn has_call_before(&self, bytes: u64, read: &impl Fn(u64) -> Option<u64>) -> bool {
        self.number() <= MAX_NUMBER
            && instruction_at(self.pc().wrapping_sub(bytes), read) == Some(SYSTEM_CALL)
    }

    /// Whether the thread is coming back from a system call or a fault, and not from an interrupt.
    ///
    /// A restarted call backs up to its instruction. A fault leaves no sign, but comes from a load, a store or `dc zva`.
    pub fn was_in_kernel(&self, read: impl Fn(u64) -> Option<u64>) -> WasInKernel {
        match instruction_at(self.pc(), &read) {
            Some(SYSTEM_CALL) => WasInKernel::Yes,
            _ if self.has_call_before(4, &read) => WasInKernel::Yes,
            Some(word) if word & 0x0a00_0000 != 0x0800_0000 && word >> 5 != 0xd50b_7420 >> 5 => {
                // These are SVE's loads and stores.
                if word & 0x9e00_0000 == 0x8400_0000 { WasInKernel::Perhaps } else { WasInKernel::No }
            }
            _ => WasInKernel::Perhaps,
        }
    }

    /// Whether the signal has ended a system call early, or made it start again.
    pub fn was_waiting(&self, read: impl Fn(u64) -> Option<u64>) -> bool {
        self.general[0] == INTERRUPTED && self.has_call_before(4, &read) || self.has_call_before(0, &read)
    }

    /// For a system call that is about to start again. One that has yet to begin looks the same.
    pub fn waiting_call(&self, read: impl Fn(u64) -> Option<u64>) -> Option<(WaitingCall, [u64; 4])> {
        self.has_call_before(0, &read).then_some(())?;
        let call = match self.number() {
            // The reads, accepts and mq_timedreceive; recvmsg; recvfrom and recvmmsg
            63 | 65 | 286 | 202 | 242 | 183 => WaitingCall::Read(None),
            212 => WaitingCall::Read(Some(2)),
            207 | 243 => WaitingCall::Read(Some(3)),
            // The writes, sendfile and mq_timedsend; sendmsg; sendto and sendmmsg
            64 | 66 | 287 | 71 | 182 => WaitingCall::Write(None),
            211 => WaitingCall::Write(Some(2)),
            206 | 269 => WaitingCall::Write(Some(3)),
            203 => WaitingCall::Connect,
            56 | 437 => WaitingCall::OpenAt,
            75..=77 => WaitingCall::Splice,
            29 => WaitingCall::Ioctl,
            25 => WaitingCall::Fcntl,
            32 => WaitingCall::Flock,
            98 => WaitingCall::Futex,
            260 => WaitingCall::WaitForChild(2),
            95 => WaitingCall::WaitForChild(3),
            _ => return None,
        };
        Some((call, [self.general[0], self.general[1], self.general[2], self.general[3]]))
    }

    /// Ends that call with EINTR, as a handler without `SA_RESTART` would have.
    pub fn fail_instead_of_restarting(&mut self) {
        (self.general[0], self.general[PC]) = (INTERRUPTED, self.pc().wrapping_add(4));
    }

    /// For a call that raised SIGSYS and was not made: has the thread try again.
    pub fn repeat_call(&mut self) {
        self.general[PC] = self.pc().wrapping_sub(4);
    }

    /// Makes such a call for the thread, if it never waits and does the same from inside a handler.
    ///
    /// # Safety
    /// The signal gave this architecture and number.
    pub unsafe fn make_call_if_brief(&mut self, (architecture, number): (u32, libc::c_long)) -> bool {
        const AARCH64: u32 = 0xc000_00b7;
        let arguments = [0, 1, 2, 3, 4, 5].map(|index| self.general[index] as usize);
        let is_brief = match number {
            // mmap, futex
            222 => arguments[3] as i32 & libc::MAP_ANONYMOUS != 0,
            98 => matches!(arguments[1] as i32 & 0x7f, libc::FUTEX_WAKE | libc::FUTEX_WAKE_BITSET),
            // lseek, munmap, brk, sched_yield, mremap, madvise, getpid, gettimeofday, getrusage, times
            62 | 215 | 214 | 124 | 216 | 233 | 172 | 169 | 165 | 153 => true,
            // getuid, geteuid, getppid, gettid, clock_gettime
            174 | 175 | 173 | 178 | 113 => true,
            _ => false,
        };
        // SAFETY: the host answers for its own call.
        let result =
            (is_brief && architecture == AARCH64).then(|| unsafe { super::raw_syscall(number, arguments) });
        // A handler has other protection keys.
        let result = result.filter(|&result| result != -libc::EFAULT as isize);
        result.map(|result| self.general[0] = result as u64).is_some()
    }

    /// If the thread is just returning from `exempt_syscall`: the note that it was given.
    #[inline]
    pub fn note_of_exempt_call(&self) -> Option<u64> {
        (self.pc() as usize == exempt_call_code().end - 4).then_some(self.general[4])
    }

    /// For a handler of the host's: if it has ended a call that has a mask, marks that as spent.
    #[inline]
    pub fn spend_temporary_mask(&mut self, read_libc: impl Fn(u64) -> Option<u64>) {
        if self.is_temporary_mask_spent(read_libc).is_some() {
            self.general[NUMBER] |= MASK_IS_SPENT;
        }
    }

    /// None if the call cannot be marked. The kernel keeps every register, and only in libc do we know of one that is not used again.
    #[inline]
    pub fn is_temporary_mask_spent(&self, read_libc: impl Fn(u64) -> Option<u64>) -> Option<bool> {
        (self.mask_argument().is_some() && self.has_call_before(4, &read_libc))
            .then_some(self.general[NUMBER] & MASK_IS_SPENT != 0)
    }

    /// The mask of a call that has failed with EINTR. That has overwritten the only argument of `sigsuspend`.
    pub fn temporary_mask(&self, read: impl Fn(u64) -> Option<u64>) -> Option<u64> {
        let (argument, is_indirect) = self.mask_argument()?;
        read(if is_indirect { read(argument)? } else { argument })
    }

    /// With whether it points to the mask's address, and not to the mask.
    fn mask_argument(&self) -> Option<(u64, bool)> {
        (self.general[0] == INTERRUPTED).then_some(())?;
        let argument = match self.number() {
            // ppoll; epoll_pwait and io_uring_enter; pselect and io_pgetevents
            73 => (self.general[3], false),
            22 | 441 => (self.general[4], false),
            426 if self.general[5] == 8 => (self.general[4], false),
            72 | 292 => (self.general[5], true),
            _ => return None,
        };
        (argument.0 != 0).then_some(argument)
    }

    /// The code that the handler of this frame returns to. `fourth` is that argument of a `handler_address!`.
    ///
    /// # Safety
    /// `context` is part of a signal frame.
    #[inline]
    pub unsafe fn restorer(_context: *const Self, fourth: usize) -> usize {
        fourth
    }

    /// If the registers are as the kernel leaves them for a handler: that handler's context.
    ///
    /// # Safety
    /// The pc is at the start of a function.
    pub unsafe fn of_handler_about_to_begin(&self) -> Option<*mut Self> {
        let code = self.general[RETURN_ADDRESS] as *const [u8; 4];
        // SAFETY: a function returns to code, and the restorer has a second instruction.
        let is_restorer = SIGRETURN_CODE
            .as_chunks()
            .0
            .iter()
            .enumerate()
            .all(|(index, word)| unsafe { *code.add(index) == *word });
        is_restorer.then_some((self.sp() as usize + INFO_BYTES) as *mut Self)
    }

    /// Has another handler begin in its place, on a frame that has moved by `shift`.
    pub fn begin_handler(&mut self, handler: usize, shift: isize) {
        for index in [SP, FP, 1, 2] {
            self.general[index] = self.general[index].wrapping_add_signed(shift as i64);
        }
        self.general[PC] = handler as u64;
    }

    /// # Safety
    /// `context` is part of a signal frame.
    unsafe fn extra(context: *const Self) -> Option<*mut Extra> {
        const EXTRA_MAGIC: u32 = 0x4558_5401;
        let mut record = context.wrapping_add(1) as usize;
        let last = record + RECORDS_BYTES - size_of::<Extra>();
        while record <= last {
            // SAFETY: it is within the room for records.
            match unsafe { (record as *const [u32; 2]).read() } {
                [EXTRA_MAGIC, _] => return Some(record as *mut Extra),
                [_, 0] => break,
                [_, size] => record += size as usize,
            }
        }
        None
    }

    /// # Safety
    /// `context` is part of a signal frame.
    pub(super) unsafe fn frame_record(context: *const Self) -> usize {
        // SAFETY: the caller's promise.
        let extra_end = unsafe { Self::extra(context).map(|extra| (*extra).start + (*extra).bytes as usize) };
        (context.wrapping_add(1) as usize + RECORDS_BYTES).max(extra_end.unwrap_or(0))
    }

    /// Copies the signal frame to the top of `room`. Returns how far it moved, which is 0 if it does not fit.
    ///
    /// # Safety
    /// `context` is part of a signal frame, and the top of `room` is free stack.
    pub unsafe fn copy_frame(context: *mut Self, room: Range<usize>) -> isize {
        // SAFETY: the caller's promise. The kernel insists that the extra records are where their address says.
        unsafe {
            let start = context as usize - INFO_BYTES;
            let bytes = Self::frame_record(context) + FRAME_RECORD_BYTES - start;
            let copy = room.end.wrapping_sub(bytes) & !15;
            if !room.contains(&copy) {
                return 0;
            }
            let shift = copy.wrapping_sub(start) as isize;
            core::ptr::copy(start as *const u8, copy as *mut u8, bytes);
            if let Some(extra) = Self::extra(context.wrapping_byte_offset(shift)) {
                (*extra).start = (*extra).start.wrapping_add_signed(shift);
            }
            shift
        }
    }
}
