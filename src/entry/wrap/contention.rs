//! What the wrappers of all kinds of lock have in common. They are installed once locks are asked for.

use crate::base::glibc::clock::now_ns;
use crate::sampler::hooks::locks::{self, Outcome, Release, Wait};

/// For a lock that is taken. `judge` says what the result of `wait` means.
#[inline(always)]
pub fn waiting<T: Copy>(key: usize, wait: impl FnOnce() -> T, judge: impl FnOnce(T) -> Outcome) -> T {
    let timed = locks::is_on().then(
        #[inline(always)]
        || Wait::begin(key, now_ns()),
    );
    let result = wait();
    if let Some(timed) = timed {
        timed.end(now_ns(), judge(result));
    }
    result
}

#[inline(always)]
pub fn releasing<T>(key: usize, release: impl Fn() -> T, is_lock: impl Fn() -> bool) -> T {
    if !locks::has_waiters(key) {
        return release();
    }
    let (begun, result) = (Release::begin(key, now_ns()), release());
    if let Some(begun) = begun {
        begun.end(true, &is_lock);
    }
    result
}

/// For a lock that the caller is about to release inside libc.
#[inline(always)]
pub fn before_release(key: usize) {
    if locks::has_waiters(key)
        && let Some(begun) = Release::begin(key, now_ns())
    {
        begun.end(false, &|| true);
    }
}
