//! Counts the walks that went without a module or its rules, because another thread was reading those.
//!
//! A sample then has a guess. A caller that can wait sees the count change, and walks again.

use crate::base::try_lock::{Guard, TryLock};
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;

static COUNT: AtomicUsize = AtomicUsize::new(0);

pub fn count() -> usize {
    COUNT.load(Relaxed)
}

pub(super) fn try_lock<T>(lock: &TryLock<T>) -> Option<Guard<'_, T>> {
    let guard = lock.try_lock();
    COUNT.fetch_add(guard.is_none().into(), Relaxed);
    guard
}
