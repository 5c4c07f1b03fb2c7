//! All that depends on the CPU. Each CPU's folder offers the same names, and the files here are what they share.

#[cfg_attr(target_arch = "aarch64", path = "aarch64/mod.rs")]
#[cfg_attr(target_arch = "x86_64", path = "x86_64/mod.rs")]
mod cpu;
mod paths;
mod registers;
mod stubs;
mod words;

pub use cpu::*;
use paths::{Base, Held, Slot};
pub use paths::{Exit, calls_from, may_reach, rule_at};
pub use registers::{Position, Registers, SampledRegisters};
pub use stubs::{STUBS, exempt_call_code, exempt_code, exempt_syscall, on_stack, signal_restorer};
pub use words::ThreadWord;

#[cfg(not(all(
    any(target_arch = "x86_64", target_arch = "aarch64"),
    target_os = "linux",
    target_env = "gnu"
)))]
compile_error!("sigprof runs on x86-64 and aarch64 Linux with glibc");

const LINE_BYTES: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Callee {
    At(u64),
    /// It was called through a pointer.
    Unknown,
}

/// What a context shows of the moment before its signal.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum WasInKernel {
    No,
    /// In a page fault, if at all.
    Perhaps,
    Yes,
}

/// The kinds of system call whose waits a signal ends with EINTR.
#[derive(Clone, Copy)]
pub enum WaitingCall {
    /// Each has the place of its `MSG_` flags among the arguments.
    Read(Option<usize>),
    Write(Option<usize>),
    Connect,
    OpenAt,
    Splice,
    Ioctl,
    Fcntl,
    Flock,
    Futex,
    /// With the place of its options.
    WaitForChild(usize),
}

/// What a method that HotSpot has compiled has on the stack, apart from its return address.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Built {
    Nothing,
    SavedFp,
    /// The whole frame, with the caller's frame pointer perhaps still in its register alone.
    Room,
    All,
}

impl Rule {
    /// The highest bit, which no simple rule has.
    const SPECIAL: u32 = 1 << (Self::BITS - 1);

    /// The outermost frame of a thread or a coroutine.
    pub const ROOT: Self = Self(Self::SPECIAL | 1);
    /// The stack pointer is at a signal's context.
    pub const SIGNAL_FRAME: Self = Self(Self::SPECIAL | 2);
    /// The rule does not fit in these bits, so the table must be read each time.
    pub const READ_TABLE: Self = Self(Self::SPECIAL | 3);
    pub const NO_TABLE: Self = Self(Self::SPECIAL | 4);
    /// Outside every module: generated code, or not code at all.
    pub const NO_MODULE: Self = Self(Self::SPECIAL | 5);
    /// There may be a table, but it cannot be loaded just now. No cache keeps this.
    pub const TRY_LATER: Self = Self(Self::SPECIAL | 6);

    /// Whether it finds the caller from a `Frame` and the stack alone.
    pub fn is_simple(self) -> bool {
        self.0 & Self::SPECIAL == 0
    }

    pub fn is_from_table(self) -> bool {
        self.is_simple() || self.is_leaf() || self == Self::READ_TABLE
    }
}

/// Starts loading all of a value, so that its cache misses overlap. The caches are cold whenever the handler starts.
#[inline]
pub fn prefetch<T>(value: &T) {
    for line in 0..size_of::<T>().div_ceil(LINE_BYTES) {
        prefetch_line((value as *const T).wrapping_byte_add(line * LINE_BYTES).cast());
    }
}

/// `copy` fills a buffer with the code at an address, or returns false.
fn code_at<const N: usize>(address: u64, copy: &mut impl FnMut(u64, &mut [u8]) -> bool) -> Option<[u8; N]> {
    let mut bytes = [0; N];
    copy(address, &mut bytes).then_some(bytes)
}

/// The bits of an address that lie within its page.
#[inline(always)]
pub fn page_mask() -> u64 {
    page_size() as u64 - 1
}
