//! Learns the rule for a call site from framehop, by unwinding one made-up frame.

use super::rule::Rule;
use crate::base::arch::{FramehopCache, FramehopRegisters, FramehopUnwinder};
use crate::base::try_lock::TryLock;
use framehop::{FrameAddress, MustNotAllocateDuringUnwind, Unwinder as _};

pub type Unwinder = FramehopUnwinder<&'static [u8], MustNotAllocateDuringUnwind>;
pub type Cache = FramehopCache<MustNotAllocateDuringUnwind>;

/// Knows the permanent modules only: building it allocates, so it is built once.
pub struct Framehop {
    pub unwinder: Unwinder,
    pub cache: Cache,
}

static FRAMEHOP: TryLock<Option<&'static mut Framehop>> = TryLock::new(None);

pub fn install(framehop: &'static mut Framehop) {
    if let Some(mut slot) = FRAMEHOP.try_lock() {
        *slot = Some(framehop);
    }
}

/// The entry for `return_address` must have no expressions, which framehop would evaluate without limit.
///
/// None if framehop is busy, or answers with the frame pointer, which is also how it hides a failure.
pub(super) fn rule_for(return_address: u64) -> Option<Rule> {
    const MADE_UP_SP: u64 = 1 << 32;
    const MADE_UP_FP: u64 = 1 << 40;
    if cfg!(without_framehop) {
        return None;
    }
    let mut guard = FRAMEHOP.try_lock()?;
    let Framehop { unwinder, cache } = guard.as_deref_mut()?;
    let address = FrameAddress::from_return_address(return_address)?;
    let mut registers = FramehopRegisters::new(return_address, MADE_UP_SP, MADE_UP_FP);
    // Each word of the made-up stack holds its own address, which shows where a value came from.
    let return_slot = unwinder.unwind_frame(address, &mut registers, cache, &mut Ok).ok()??;
    let caller_sp = registers.sp();
    let fp_below = if registers.bp() == MADE_UP_FP { 0 } else { caller_sp.wrapping_sub(registers.bp()) };
    Rule::simple(false, caller_sp.wrapping_sub(MADE_UP_SP), fp_below)
        .filter(|_| return_slot == caller_sp.wrapping_sub(8))
}

/// # Safety
/// The caller is the only thread of a new child.
pub unsafe fn after_fork() {
    if FRAMEHOP.try_lock().is_none() {
        // SAFETY: the caller's promise. The cache may be half written, so it is given up.
        *unsafe { FRAMEHOP.seize() } = None;
    }
}
