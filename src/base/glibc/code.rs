//! libc's own code, which can be read with no system call.

use core::ops::Range;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// Its start and its end. They are set once, and anyone may read them.
static CODE: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];

/// # Safety
/// It is a readable segment of libc's, which is never unloaded.
pub unsafe fn connect(code: Range<usize>) {
    CODE[0].store(code.start, Relaxed);
    CODE[1].store(code.end.saturating_sub(size_of::<u64>() - 1), Release);
}

/// None for an address outside it.
pub fn read(address: u64) -> Option<u64> {
    let end = CODE[1].load(Acquire);
    // SAFETY: the promise made to `connect`.
    (CODE[0].load(Relaxed)..end)
        .contains(&(address as usize))
        .then(|| unsafe { (address as *const u64).read_unaligned() })
}
