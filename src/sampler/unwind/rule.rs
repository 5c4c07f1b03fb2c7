//! How to leave the frame at one address, in few enough bits to cache.

use crate::base::arch::{FP, PC, SP};
use crate::base::cfi::{Row, Saved};

/// From the lowest bit: the frame's size in words, 13 bits; how many words below the caller's stack
/// pointer the frame pointer is saved, or 0, 4 bits; the kind, 2 bits. No rule is 0.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Rule(pub u32);

const SIZE_BITS: u32 = 13;
const SLOT_BITS: u32 = 4;
const FROM_FP: u32 = 1 << 17;
const SPECIAL: u32 = 1 << 18;

impl Rule {
    pub const BITS: u32 = 19;

    /// The outermost frame of a thread or a coroutine.
    pub const ROOT: Self = Self(SPECIAL | 1);
    /// The stack pointer is at a signal's context.
    pub const SIGNAL_FRAME: Self = Self(SPECIAL | 2);
    /// Only the table itself can say.
    pub const READ_TABLE: Self = Self(SPECIAL | 3);
    pub const NO_TABLE: Self = Self(SPECIAL | 4);
    /// Outside every module: generated code, or not code at all.
    pub const NO_MODULE: Self = Self(SPECIAL | 5);

    /// The caller's stack pointer is `size` bytes above this frame's stack or frame pointer.
    /// The return address is just below it, and the frame pointer is saved `fp_below` bytes below it.
    pub fn simple(from_fp: bool, size: u64, fp_below: u64) -> Option<Self> {
        let (words, slot) = (size / 8, fp_below / 8);
        let fits = (size | fp_below).is_multiple_of(8)
            && (1..1 << SIZE_BITS).contains(&words)
            && slot < 1 << SLOT_BITS;
        fits.then_some(Self(words as u32 | (slot as u32) << SIZE_BITS | if from_fp { FROM_FP } else { 0 }))
    }

    pub fn of_row(row: &Row) -> Self {
        let fp_below = match (row.saved[PC], row.saved[SP], row.saved[FP]) {
            (Saved::Undefined, ..) => return Self::ROOT,
            (Saved::At(-8), Saved::Unchanged, Saved::Unchanged) => 0,
            (Saved::At(-8), Saved::Unchanged, Saved::At(offset @ ..0)) => offset.unsigned_abs(),
            _ => return Self::READ_TABLE,
        };
        match (row.cfa.expression, row.cfa.register) {
            (None, base @ (SP | FP)) => Self::simple(base == FP, row.cfa.offset as u64, fp_below.into()),
            _ => None,
        }
        .unwrap_or(Self::READ_TABLE)
    }

    pub fn is_simple(self) -> bool {
        self.0 & SPECIAL == 0
    }

    pub fn is_from_fp(self) -> bool {
        self.0 & FROM_FP != 0
    }

    pub fn size(self) -> u64 {
        u64::from(self.0 & ((1 << SIZE_BITS) - 1)) * 8
    }

    pub fn fp_below(self) -> u64 {
        u64::from(self.0 >> SIZE_BITS & ((1 << SLOT_BITS) - 1)) * 8
    }
}
