//! A perf event has a descriptor for a moment. A child that inherited it would keep the event alive,
//! and a host that reused its number would lose its own file. So they take turns.

use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::SeqCst;

static SHUT_BY: AtomicU32 = AtomicU32::new(0);
static PASSING: AtomicU32 = AtomicU32::new(0);

/// None if the gate is shut. Call it with all signals blocked.
pub(super) fn pass<T>(work: impl FnOnce() -> T) -> Option<T> {
    PASSING.fetch_add(1, SeqCst);
    let result = (SHUT_BY.load(SeqCst) == 0).then(work);
    PASSING.fetch_sub(1, SeqCst);
    result
}

/// The caller then waits until the gate is clear.
pub fn shut() {
    SHUT_BY.fetch_add(1, SeqCst);
}

pub fn is_clear() -> bool {
    PASSING.load(SeqCst) == 0
}

pub fn reopen() {
    let _ = SHUT_BY.fetch_update(SeqCst, SeqCst, |count| count.checked_sub(1));
}

pub fn reset_in_child() {
    SHUT_BY.store(0, SeqCst);
    PASSING.store(0, SeqCst);
}
