//! Counts the walks that went without a module or its rules, because another thread was in the way.
//!
//! A sample then has a guess. A caller that can wait sees the count change, and walks again.

use crate::base::try_lock::{Guard, TryLock};
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;

static COUNT: AtomicUsize = AtomicUsize::new(0);

pub fn count() -> usize {
    COUNT.load(Relaxed)
}

pub(super) fn note() {
    COUNT.fetch_add(1, Relaxed);
}

pub(super) fn try_lock<T>(lock: &TryLock<T>) -> Option<Guard<'_, T>> {
    let guard = lock.try_lock();
    guard.is_none().then(note);
    guard
}
