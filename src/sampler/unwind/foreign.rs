//! Code whose frames only its virtual machine can walk. A profile's walk ends there. Anyone may call these.

use core::ops::Range;
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

static START: AtomicU64 = AtomicU64::new(0);
static END: AtomicU64 = AtomicU64::new(0);

pub fn set_foreign_code(code: Range<u64>) {
    START.store(code.start, Relaxed);
    END.store(code.end, Release);
}

#[inline]
pub fn is_foreign_code(address: u64) -> bool {
    address < END.load(Acquire) && address >= START.load(Relaxed)
}
