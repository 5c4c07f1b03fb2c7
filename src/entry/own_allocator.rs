//! Takes what the host's own allocator reports to the copy of the library that samples.
//!
//! Under `sigprof record`, a program that has linked us has a second copy preloaded, and that is the one.

use crate::sampler::hooks::heap;
use crate::session::other_copy;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// With no function, `old` is freed. Otherwise that gets `context`, and returns the block which replaces `old`.
type Report = unsafe extern "C" fn(old: usize, size: usize, call: Option<Call>, context: usize) -> usize;
type Call = unsafe extern "C" fn(context: usize) -> usize;

/// The other copy's `sigprof_heap_report`, or 0. It is set as we are loaded.
static OTHER: AtomicUsize = AtomicUsize::new(0);

pub fn connect() {
    OTHER.store(other_copy::function(c"sigprof_heap_report").unwrap_or(0), Relaxed);
}

/// A pool's first block may have the address of one that `malloc` gave it.
#[inline(always)]
pub fn apart(address: usize) -> usize {
    address | 1 << (usize::BITS - 1)
}

#[unsafe(no_mangle)]
#[unsafe(link_section = "sigprof_wrappers")]
#[inline(never)]
unsafe extern "C" fn sigprof_heap_report(
    old: usize,
    size: usize,
    call: Option<Call>,
    context: usize,
) -> usize {
    // SAFETY: the caller's promise.
    unsafe { report_here(old, size, call, context) }
}

/// Unlike the exported name, this cannot be bound to another copy.
#[unsafe(link_section = "sigprof_wrappers")]
#[inline(never)]
unsafe extern "C" fn report_here(old: usize, size: usize, call: Option<Call>, context: usize) -> usize {
    match call {
        // SAFETY: the function is made for that context.
        Some(call) => heap::reallocate(
            old,
            size,
            #[inline(always)]
            || unsafe { call(context) },
        ),
        None => heap::free(old),
    }
}

#[inline(always)]
fn destination() -> Option<Report> {
    // SAFETY: it is such a function, of a copy that stays loaded, or 0.
    let other = || unsafe { std::mem::transmute::<usize, Option<Report>>(OTHER.load(Relaxed)) };
    if heap::is_on() { Some(report_here) } else { other() }
}

/// As `heap::reallocate`.
#[inline(always)]
pub fn reallocate<F: Fn() -> usize>(old: usize, size: usize, call: &F) -> usize {
    unsafe extern "C" fn run<F: Fn() -> usize>(context: usize) -> usize {
        // SAFETY: it is the address of the closure, which outlives the report.
        unsafe { (*(context as *const F))() }
    }
    match destination() {
        // SAFETY: the function is made for that context.
        Some(report) => unsafe { report(old, size, Some(run::<F>), std::ptr::from_ref(call) as usize) },
        None => call(),
    }
}

#[inline(always)]
pub fn free(address: usize) {
    if let Some(report) = destination() {
        // SAFETY: the address is only a number.
        unsafe { report(address, 0, None, 0) };
    }
}
