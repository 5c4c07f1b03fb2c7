//! The C API. `include/sigprof.h` is generated from this file, comments included.

use super::boundary::{self, status};
use crate::error::Error;
use crate::options::Options;
use crate::session::{self, Manner, Statistics, control, explained};
use std::ffi::{CStr, c_char, c_int};

/// Starts profiling every thread. `options` is like "file=cpu.prof,freq=1000", or NULL for the defaults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn profiler_start(options: *const c_char) -> c_int {
    // SAFETY: the caller gives a C string or NULL.
    let text = if options.is_null() { c"" } else { unsafe { CStr::from_ptr(options) } };
    status(|| session::start(&Options::parse(text.to_bytes())?, Manner::PLAIN))
}

/// Stops the profile and completes its file. It is stopped even if the file could not be written.
#[unsafe(no_mangle)]
pub extern "C" fn profiler_stop() -> c_int {
    status(|| explained(control::stop(None)))
}

/// Writes all samples so far, and goes on. The file is then a whole profile.
#[unsafe(no_mangle)]
pub extern "C" fn profiler_flush() -> c_int {
    status(|| explained(control::flush(None)))
}

/// Drops the samples of all threads until profiler_resume. Pauses do not nest.
#[unsafe(no_mangle)]
pub extern "C" fn profiler_pause() -> c_int {
    status(|| explained(control::set_paused(None, true)))
}

/// Ends a pause, if there is one.
#[unsafe(no_mangle)]
pub extern "C" fn profiler_resume() -> c_int {
    status(|| explained(control::set_paused(None, false)))
}

/// Fills `stats`, whose `size` the caller has set. Fields that this library does not know are left alone.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn profiler_get_stats(stats: *mut Statistics) -> c_int {
    status(|| {
        // SAFETY: a pointer that is not NULL leads to at least the size.
        let size = *unsafe { stats.cast::<usize>().as_ref() }
            .ok_or_else(|| Error::invalid("stats is NULL; pass the address of a struct profiler_stats"))?;
        if size < 2 * size_of::<usize>() {
            return Err(Error::invalid(format!(
                "stats->size is {size}; set it to sizeof(struct profiler_stats)"
            )));
        }
        let mut now = explained(control::statistics())?;
        now.size = size;
        // SAFETY: the caller's struct has `size` bytes.
        unsafe {
            std::ptr::copy_nonoverlapping(
                (&raw const now).cast::<u8>(),
                stats.cast(),
                size.min(size_of_val(&now)),
            )
        };
        Ok(())
    })
}

/// The message of this thread's last failed call, or "". It is valid until the thread's next failure or its end.
#[unsafe(no_mangle)]
pub extern "C" fn profiler_last_error() -> *const c_char {
    boundary::last_error()
}
