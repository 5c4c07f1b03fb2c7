//! The layout of a frame: a call pushes the return address, and a prologue may push the frame pointer below it.
//!
//! Each `read` gives the word at an address of the stack.

/// The three registers that most frames need.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Frame {
    pub pc: u64,
    pub sp: u64,
    pub fp: u64,
}

/// A frame record is a saved frame pointer with the return address above it.
const RECORD_BYTES: u64 = 16;

impl Frame {
    /// The caller, if there is a frame record at `address`.
    #[inline]
    pub fn from_record(address: u64, mut read: impl FnMut(u64) -> Option<u64>) -> Option<Self> {
        let sp = address.checked_add(RECORD_BYTES)?;
        Some(Self { fp: read(address)?, pc: read(sp - 8)?, sp })
    }

    /// The caller, if the return address is in `slot` and the frame pointer has not been changed.
    #[inline]
    pub fn caller_by_slot(self, slot: u64, read: impl FnOnce(u64) -> Option<u64>) -> Option<Self> {
        Some(Self { pc: read(slot)?, sp: slot.checked_add(8)?, ..self })
    }

    /// The caller, if this function has pushed nothing, or only the frame pointer.
    #[inline]
    pub fn caller_if_frameless(self, mut read: impl FnMut(u64) -> Option<u64>) -> Option<Self> {
        let has_pushed_fp = read(self.sp)? == self.fp;
        self.caller_by_slot(self.sp.checked_add(if has_pushed_fp { 8 } else { 0 })?, read)
    }

    /// Whether the stack pointer is as the ABI wants it at a call.
    pub fn is_aligned_for_call(self) -> bool {
        self.sp.is_multiple_of(16)
    }

    /// Where the frame record is, in a function that has no locals and saves registers down to `depth` bytes below the CFA.
    pub fn record_without_locals(self, depth: u64) -> u64 {
        self.sp.wrapping_add(depth.saturating_sub(RECORD_BYTES))
    }
}
