//! The monotonic clock, for wrappers. libc's function needs no system call, but one that stands in front of it may take a lock.

use crate::base::os::clock::{nanoseconds, timespec};
use crate::loader::libc_function;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// `connect` sets it, before any wrapper that reads the clock is installed.
static GET_TIME: AtomicUsize = AtomicUsize::new(0);

pub fn connect() -> Option<()> {
    libc_function("clock_gettime").map(|function| GET_TIME.store(function, Relaxed))
}

#[inline(always)]
pub fn now_ns() -> u64 {
    type GetTime = unsafe extern "C" fn(libc::clockid_t, *mut libc::timespec) -> libc::c_int;
    let mut time = timespec(0);
    // SAFETY: that is the function's type. It writes one time, and cannot fail.
    unsafe {
        std::mem::transmute::<usize, GetTime>(GET_TIME.load(Relaxed))(libc::CLOCK_MONOTONIC, &mut time)
    };
    nanoseconds(time)
}
