//! Threads of ours that may allocate. They take none of the host's signals, and are in no profile.

use super::prepare::prepare;
use super::thread_life;
use crate::error::Error;
use crate::sampler::os::signal::{self, GLIBC_SIGNALS};
use crate::sampler::os::thread;
use std::ffi::CStr;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::thread::{Builder, JoinHandle};

/// A panic ends only the thread.
pub fn spawn(
    name: &'static CStr,
    stack_bytes: usize,
    body: impl FnOnce() + Send + 'static,
) -> Result<JoinHandle<()>, Error> {
    prepare()?;
    let run = move || {
        thread::set_name(name);
        thread_life::become_service();
        // glibc's `setuid` waits for every thread to take one of its own.
        signal::set_mask(!GLIBC_SIGNALS);
        let _ = catch_unwind(AssertUnwindSafe(body));
    };
    signal::with_all_blocked(|_| Builder::new().stack_size(stack_bytes).spawn(run)).map_err(|error| {
        let message = format!("cannot start a thread: {error}; raise the limit on processes (ulimit -u)");
        Error::new(error.raw_os_error().unwrap_or(libc::EAGAIN), message)
    })
}
