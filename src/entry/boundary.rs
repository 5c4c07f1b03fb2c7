//! Where C calls Rust: no panic gets out, and errno is as it was.

pub use crate::base::os::errno::keeping_errno;
use crate::error::Error;
use crate::sampler::threads::uncounted;
use std::cell::RefCell;
use std::ffi::{CString, c_char, c_int};
use std::panic::{AssertUnwindSafe, catch_unwind};

thread_local! {
    static LAST_ERROR: RefCell<CString> = RefCell::default();
}

pub fn guarded<T>(work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
    keeping_errno(|| uncounted(|| catch_unwind(AssertUnwindSafe(work))))
        .unwrap_or_else(|_| Err(Error::new(libc::EIO, "sigprof has a bug and gave up; please report it")))
}

/// Returns 0, or a negative errno value with the message kept for [`last_error`].
pub fn status<T>(work: impl FnOnce() -> Result<T, Error>) -> c_int {
    uncounted(|| guarded(work).map_or_else(keep_message, |_| 0))
}

fn keep_message(error: Error) -> c_int {
    // The slot is gone only while the thread is ending.
    let _ = keeping_errno(|| {
        LAST_ERROR.try_with(|slot| slot.replace(CString::new(error.to_string()).unwrap_or_default()))
    });
    -error.errno()
}

pub fn last_error() -> *const c_char {
    LAST_ERROR.try_with(|slot| slot.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}
