//! Numbered entry points that each stand for one function of the host's.
//!
//! They serve callbacks that carry no argument of ours. A stub keeps its function for good, so a call
//! that is on its way never meets another's.

use super::arch::{STUB_BYTES, STUBS};
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::{AcqRel, Acquire};

/// Anyone may use it at any time. `first` is always the address of its `numbered_stubs!`.
pub struct Stubs([AtomicUsize; STUBS]);

impl Stubs {
    pub const fn new() -> Self {
        Self([const { AtomicUsize::new(0) }; STUBS])
    }

    /// When all stubs are taken, it returns the function itself.
    pub fn stub_for(&self, first: usize, function: usize) -> usize {
        let function = self.function_behind(first, function);
        let takes = |slot: &AtomicUsize| {
            slot.compare_exchange(0, function, AcqRel, Acquire).err().is_none_or(|other| other == function)
        };
        self.0.iter().position(takes).map_or(function, |number| first + number * STUB_BYTES)
    }

    pub fn function(&self, number: usize) -> usize {
        self.0[number % STUBS].load(Acquire)
    }

    /// An address that is no stub is returned as it is.
    pub fn function_behind(&self, first: usize, address: usize) -> usize {
        let number = address.wrapping_sub(first) / STUB_BYTES;
        if number < STUBS { self.function(number) } else { address }
    }
}
