//! Reading the stack without ever faulting.

use crate::sampler::arch::{self, PAGE};
use crate::sampler::os::memory;
use core::mem::MaybeUninit;
use core::ops::Range;
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

/// A stack pointer further than this from the top of the thread's stack is taken to be on another stack.
const MAX_DIRECT_BYTES: u64 = 64 << 20;
const PAGE_MASK: u64 = PAGE as u64 - 1;
const WINDOW_WORDS: usize = 128;
const WINDOW_BYTES: u64 = 8 * WINDOW_WORDS as u64;

static MAIN_STACK_TOP: AtomicU64 = AtomicU64::new(0);

/// Any address above the main thread's first frame, and in the same page, will do.
pub fn set_main_stack_top(address: u64) {
    MAIN_STACK_TOP.store(address, Relaxed);
}

/// The part of a thread's own stack that has been proved readable. Only that thread touches it.
#[derive(Default)]
pub struct KnownStack {
    low: u64,
    high: u64,
    /// The page below `low` is unreadable.
    is_complete: bool,
}

impl KnownStack {
    /// Grows to hold `sp` if that lies on this stack.
    #[inline]
    pub fn reaching(&mut self, sp: u64) -> Stack {
        if !(self.low..self.high).contains(&sp) {
            self.grow(sp);
        }
        Stack::new(self.low..self.high)
    }

    #[cold]
    fn grow(&mut self, sp: u64) {
        let is_near = |top: u64| top.wrapping_sub(sp) < MAX_DIRECT_BYTES;
        let main_top = (MAIN_STACK_TOP.load(Relaxed) | PAGE_MASK) + 1;
        if self.high == 0 || is_near(main_top) && self.high != main_top {
            // glibc keeps a thread's own data at the top of its stack.
            let high = if is_near(main_top) {
                main_top
            } else {
                (arch::thread_pointer() | PAGE_MASK).wrapping_add(1)
            };
            *self = Self { low: high, high, is_complete: false };
        }
        while is_near(self.high) && sp < self.low && !self.is_complete {
            if memory::is_readable(self.low - PAGE as u64) {
                self.low -= PAGE as u64;
            } else {
                self.is_complete = true;
            }
        }
    }
}

/// Reads the known stack directly, and anything else through the kernel. It lasts for one walk.
pub struct Stack {
    low: u64,
    /// The offsets from `low` at which a whole word can be read.
    offsets: u64,
    window_address: Option<u64>,
    window: MaybeUninit<[u64; WINDOW_WORDS]>,
}

impl Stack {
    #[inline]
    fn new(direct: Range<u64>) -> Self {
        let offsets = direct.end.saturating_sub(direct.start).saturating_sub(7);
        Self { low: direct.start, offsets, window_address: None, window: MaybeUninit::uninit() }
    }

    #[inline]
    pub fn is_known(&self, address: u64) -> bool {
        address.wrapping_sub(self.low) < self.offsets
    }

    pub fn has_left_known(&self) -> bool {
        self.window_address.is_some()
    }

    #[inline]
    pub fn read_known(&self, address: u64) -> Option<u64> {
        // SAFETY: the word is on the running thread's own stack, in pages proved readable.
        self.is_known(address).then(|| unsafe { (address as *const u64).read_unaligned() })
    }

    #[inline]
    pub fn read(&mut self, address: u64) -> Option<u64> {
        self.read_known(address).or_else(|| self.read_elsewhere(address))
    }

    #[cold]
    fn read_elsewhere(&mut self, address: u64) -> Option<u64> {
        if !address.is_multiple_of(8) {
            return memory::read_checked(address);
        }
        let start = address & !(WINDOW_BYTES - 1);
        if self.window_address != Some(start) {
            self.window.write(memory::read_checked(start)?);
            self.window_address = Some(start);
        }
        // SAFETY: the window is filled whenever it has an address.
        Some(unsafe { self.window.assume_init_ref() }[(address / 8) as usize % WINDOW_WORDS])
    }
}
