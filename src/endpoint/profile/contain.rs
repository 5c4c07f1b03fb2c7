//! Catches a panic in a reader of files, so that it costs only that file's names.

use std::panic::{self, AssertUnwindSafe};

/// None if it panics. The panic hook may be a Rust host's, and cannot be wrapped in one step, so it is left alone.
pub fn contained<T>(work: impl FnOnce() -> T) -> Option<T> {
    panic::catch_unwind(AssertUnwindSafe(work)).ok()
}
