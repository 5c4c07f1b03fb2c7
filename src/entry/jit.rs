//! The calls by which a JIT names its code. `include/sigprof.h` is generated from this file too.

use super::boundary::status;
use crate::error::Error;
use crate::sampler::threads::uncounted;
use crate::session::other_copy;
use crate::session::runtime::code_ranges;
use std::ffi::{CStr, c_char, c_int, c_void};

/// Names `size` bytes of generated code, in this profile and in later ones. Call it before the code runs.
/// It replaces any range that it overlaps. Samples keep the name that their address had at the time.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn profiler_code_add(start: *const c_void, size: usize, name: *const c_char) -> c_int {
    status(|| {
        if name.is_null() {
            return Err(Error::invalid("name is NULL; give the name of the function"));
        }
        // SAFETY: the caller gives a C string.
        add(start as usize, size, unsafe { CStr::from_ptr(name) }.to_bytes())
    })
}

/// Forgets the range that begins at `start`. If there is none, it returns -ENOENT.
#[unsafe(no_mangle)]
pub extern "C" fn profiler_code_remove(start: *const c_void) -> c_int {
    status(|| remove(start as usize))
}

/// Names `size` bytes of generated code, in this profile and in later ones. Call it before the code runs.
///
/// It replaces any range that it overlaps. Samples keep the name that their address had at the time.
/// The memory is never read.
pub fn add_code(start: *const u8, size: usize, name: &str) -> Result<(), Error> {
    uncounted(|| add(start as usize, size, name.as_bytes()))
}

/// Forgets the range that [`add_code`] named at `start`. If there is none, the error is `ENOENT`.
pub fn remove_code(start: *const u8) -> Result<(), Error> {
    uncounted(|| remove(start as usize))
}

fn add(start: usize, size: usize, name: &[u8]) -> Result<(), Error> {
    code_ranges::add(address(start)?, size as u64, name).map(|()| other_copy::add_code(start, size, name))
}

fn remove(start: usize) -> Result<(), Error> {
    code_ranges::remove(address(start)?).map(|()| other_copy::remove_code(start))
}

fn address(start: usize) -> Result<u64, Error> {
    match start {
        0 => Err(Error::invalid("start is NULL; give the first address of the code")),
        _ => Ok(start as u64),
    }
}
