//! The C API for labels. `include/sigprof.h` is generated from this file, comments included.

use super::boundary::status;
use crate::error::Error;
use crate::sampler::names::LabelSet;
use crate::session::labels;
use std::ffi::{CStr, c_char, c_int};

/// Such as {"route", "/search"}.
#[repr(C)]
pub struct Label {
    /// It is not empty, nor one of pid, process, tid, thread, state and perf_map.
    pub key: *const c_char,
    /// An empty value leaves the label out.
    pub value: *const c_char,
}

/// Prepares a set of labels, and stores its number in `*set`. It lasts as long as the process, and equal
/// sets have one number. Past the limits on their number and size, it is the set {"overflow", "labels"}.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn profiler_labels_create(labels: *const Label, count: usize, set: *mut u32) -> c_int {
    status(|| {
        if set.is_null() || labels.is_null() && count != 0 {
            return Err(Error::invalid("labels or set is NULL; pass an array and the address of a uint32_t"));
        }
        // SAFETY: the caller gives that many labels, of C strings or NULL, and a place for the number.
        unsafe {
            let text = |text: *const c_char| (!text.is_null()).then(|| CStr::from_ptr(text).to_bytes());
            let is_null = || Error::invalid("a key or a value is NULL; pass strings");
            let given = (0..count).map(|index| &*labels.add(index));
            *set = labels::create(
                given.map(|label| text(label.key).zip(text(label.value)).ok_or_else(is_null)),
            )?
            .0;
        }
        Ok(())
    })
}

/// Has the calling thread's samples carry a set of labels, or none for 0, and returns the set that they had.
/// After a thread's first call it makes no system call. A new thread has no labels.
#[unsafe(no_mangle)]
pub extern "C" fn profiler_labels_swap(set: u32) -> u32 {
    labels::swap(LabelSet(set)).0
}
