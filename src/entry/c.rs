//! The C API. `include/sigprof.h` is generated from this file, comments included.

use super::boundary::{self, status};
use super::program;
use crate::error::Error;
use crate::options::Options;
use crate::session::{self, Statistics, control, explained};
use std::ffi::{CStr, c_char, c_int, c_void};

/// Starts profiling every thread. `options` is like "file=cpu.prof,freq=1000", or NULL for the defaults.
/// With "listen=6060" it serves pprof's HTTP endpoint, and then writes a file only if one is named.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn profiler_start(options: *const c_char) -> c_int {
    // SAFETY: the caller gives a C string or NULL.
    let text = if options.is_null() { c"" } else { unsafe { CStr::from_ptr(options) } };
    status(|| program::start(&Options::parse(text.to_bytes())?))
}

/// Stops the profile and completes its file. It is stopped even if the file could not be written.
/// It also closes an endpoint that profiler_start opened, unless a later profiler_start began the profile.
#[unsafe(no_mangle)]
pub extern "C" fn profiler_stop() -> c_int {
    status(|| explained(program::stop_latest()))
}

/// Writes all samples so far, and goes on. The file is then a whole profile.
#[unsafe(no_mangle)]
pub extern "C" fn profiler_flush() -> c_int {
    status(|| explained(control::flush(None)))
}

/// Gives the running profile so far, or else the last one, as its file has it. The caller frees `*bytes` with free(3).
/// With "file=:memory:" there is no file, and the bytes are a gzip profile.proto.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn profiler_snapshot(bytes: *mut *mut c_void, size: *mut usize) -> c_int {
    status(|| {
        if bytes.is_null() || size.is_null() {
            return Err(Error::invalid(
                "bytes or size is NULL; pass the addresses of a pointer and a size_t",
            ));
        }
        let snapshot = explained(session::snapshot(None))?;
        let source = snapshot.bytes();
        // SAFETY: the caller gives two places, and the new block has that size.
        unsafe {
            let copy = libc::malloc(source.len());
            if copy.is_null() {
                return Err(Error::new(
                    libc::ENOMEM,
                    "there is no memory for a copy of the profile; write it to a file",
                ));
            }
            copy.copy_from_nonoverlapping(source.as_ptr().cast(), source.len());
            (*bytes, *size) = (copy, source.len());
        }
        Ok(())
    })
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
