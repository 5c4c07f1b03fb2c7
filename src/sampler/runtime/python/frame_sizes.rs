//! The sizes that frames of recent code objects had. With them, frames can be checked before their code is read.

use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

const SLOTS: usize = 1024;
const ADDRESS_BITS: u32 = 48;

/// A size above an address. Anyone may touch it: one that is out of date only fails the check.
static SIZES: [AtomicU64; SLOTS] = [const { AtomicU64::new(0) }; SLOTS];

fn slot(code: u64) -> &'static AtomicU64 {
    &SIZES[((code >> 4) ^ (code >> 14)) as usize % SLOTS]
}

pub fn note(code: u64, bytes: u64) {
    if code >> ADDRESS_BITS == 0 && bytes >> (u64::BITS - ADDRESS_BITS) == 0 {
        slot(code).store(bytes << ADDRESS_BITS | code, Relaxed);
    }
}

pub fn of(code: u64) -> Option<u64> {
    let entry = slot(code).load(Relaxed);
    (code != 0 && entry & ((1 << ADDRESS_BITS) - 1) == code).then_some(entry >> ADDRESS_BITS)
}
