//! Learns the rule for a call site from framehop, by unwinding one made-up frame.

use crate::base::arch::{FramehopCache, FramehopUnwinder, Rule, framehop_rule};
use crate::base::try_lock::TryLock;

pub type Unwinder = FramehopUnwinder<&'static [u8]>;
pub type Cache = FramehopCache;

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
    if cfg!(without_framehop) {
        return None;
    }
    let mut guard = FRAMEHOP.try_lock()?;
    let Framehop { unwinder, cache } = guard.as_deref_mut()?;
    framehop_rule(unwinder, cache, return_address - 1).filter(|rule| rule.is_simple() && !rule.is_from_fp())
}

/// # Safety
/// The caller is the only thread of a new child.
pub unsafe fn after_fork() {
    if FRAMEHOP.try_lock().is_none() {
        // SAFETY: the caller's promise. The cache may be half written, so it is given up.
        *unsafe { FRAMEHOP.seize() } = None;
    }
}
