//! The CPU's caches, which are cold whenever the handler starts.

use core::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};

const LINE_BYTES: usize = 64;

/// Starts loading all of a value, so that its cache misses overlap.
#[inline]
pub fn prefetch<T>(value: &T) {
    for line in 0..size_of::<T>().div_ceil(LINE_BYTES) {
        // SAFETY: a prefetch never faults, and every x86-64 CPU has it.
        unsafe {
            _mm_prefetch::<_MM_HINT_T0>((value as *const T).wrapping_byte_add(line * LINE_BYTES).cast())
        }
    }
}
