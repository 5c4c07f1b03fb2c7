//! The functions of gperftools' `stacktrace.h`, which have C++ names, and the one in `profiler.h`.
//!
//! All are async-signal-safe. None needs the context, because the walk crosses signal frames by itself.

use crate::base::arch::Registers;
use crate::base::os::signal::with_all_blocked;
use crate::sampler::modules::contention;
use crate::sampler::unwind::{self, KnownStack, Style};
use crate::session::quiet::wait_briefly;
use std::ffi::{c_int, c_void};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

/// A child of `_Fork` can inherit a lock whose holder is gone, and must not wait for it at each call.
static HAS_WAITED_IN_VAIN: AtomicBool = AtomicBool::new(false);

/// It is inlined, so that the frame it leaves out is the exported function's. A size of 0 says that it is not known.
///
/// # Safety
/// Each pointer is NULL, or has room for `max_depth` items.
#[inline(always)]
unsafe fn trace(result: *mut *mut c_void, sizes: *mut c_int, max_depth: c_int, skip_count: c_int) -> c_int {
    if result.is_null() || max_depth <= 0 {
        return 0;
    }
    // SAFETY: the caller's promise.
    let frames = unsafe { std::slice::from_raw_parts_mut(result.cast::<u64>(), max_depth as usize) };
    let registers = Registers::here();
    let mut depth = 0;
    // The wait is for another thread that is reading a module. That has all signals blocked, so it is never this one.
    let outcome = wait_briefly(|| {
        let (before, style) = (contention::count(), Style::Plain { skipped: 1 + skip_count.max(0) as usize });
        let walk = with_all_blocked(|_| {
            unwind::walk(&registers, &mut KnownStack::default().reaching(registers.sp()), frames, style)
        });
        depth = walk.depth;
        (contention::count() == before || HAS_WAITED_IN_VAIN.load(Relaxed)).then_some(())
    });
    if outcome.is_none() {
        HAS_WAITED_IN_VAIN.store(true, Relaxed);
    }
    if !sizes.is_null() {
        // SAFETY: the caller's promise.
        unsafe { sizes.write_bytes(0, depth) };
    }
    depth as c_int
}

macro_rules! functions {
    ($($name:ident as $symbol:literal($($sizes:ident)?; $($context:ident)?);)*) => {$(
        #[unsafe(export_name = $symbol)]
        unsafe extern "C" fn $name(
            result: *mut *mut c_void,
            $($sizes: *mut c_int,)?
            max_depth: c_int,
            skip_count: c_int,
            $($context: *const c_void,)?
        ) -> c_int {
            // SAFETY: the caller gives that much room.
            unsafe { trace(result, [$($sizes,)? std::ptr::null_mut()][0], max_depth, skip_count) }
        }
    )*};
}

functions! {
    profiler_get_stack_trace as "ProfilerGetStackTrace"(; _context);
    get_stack_trace as "_Z13GetStackTracePPvii"(;);
    get_stack_trace_with_context as "_Z24GetStackTraceWithContextPPviiPKv"(; _context);
    get_stack_frames as "_Z14GetStackFramesPPvPiii"(sizes;);
    get_stack_frames_with_context as "_Z25GetStackFramesWithContextPPvPiiiPKv"(sizes; _context);
}
