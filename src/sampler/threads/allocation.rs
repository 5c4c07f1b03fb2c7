//! Which allocations of a thread of ours may fail. For any other, Rust would abort the process.

use super::registry;
use core::sync::atomic::Ordering::Relaxed;

/// For work that copes with an allocation that fails.
pub fn fallibly<T>(work: impl FnOnce() -> T) -> T {
    let Some(thread) = registry::current() else { return work() };
    let was_fallible = thread.is_fallible.swap(true, Relaxed);
    let result = work();
    thread.is_fallible.store(was_fallible, Relaxed);
    result
}

pub fn must_wait_for_memory() -> bool {
    registry::current().is_some_and(|thread| thread.is_service() && !thread.is_fallible.load(Relaxed))
}
