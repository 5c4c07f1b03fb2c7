//! Threads of ours that may allocate. They take none of the host's signals, and are in no profile.
//!
//! They are plain pthreads. One of Rust's takes the loader's lock as it starts, and a constructor that
//! waits for it may hold that.

use super::prepare::prepare;
use super::quiet::wait_until;
use super::thread_life;
use crate::base::os::clock::{Clock, timespec};
use crate::base::os::signal::{self, GLIBC_SIGNALS};
use crate::base::os::{process, thread};
use crate::error::Error;
use crate::loader::first_definition;
use once_cell::race::OnceBox;
use std::ffi::{CStr, c_char, c_int, c_void};
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::ptr::null_mut;

type Launch = (&'static CStr, [usize; 2], Box<dyn FnOnce() + Send>);

/// Dropping it leaves the thread to end by itself.
pub struct Service(libc::pthread_t);

/// It cannot see Rust's locks, so it would report each block that one of our threads frees for another.
fn tell_thread_sanitizer(annotation: usize) {
    type Annotate = unsafe extern "C" fn(file: *const c_char, line: c_int);
    // SAFETY: the address is of such a function, or 0.
    unsafe {
        std::mem::transmute::<usize, Option<Annotate>>(annotation).map(|it| it(c"sigprof".as_ptr(), 0))
    };
}

/// Returns the thread's id.
extern "C" fn run(launch: *mut c_void) -> *mut c_void {
    // SAFETY: `spawn` gave the box to this thread alone.
    let (name, [ignore_begin, ignore_end], body) = *unsafe { Box::from_raw(launch.cast::<Launch>()) };
    thread::set_name(name);
    signal::set_mask(u64::MAX);
    thread_life::become_service();
    // glibc's `setuid` waits for every thread to take one of its own.
    signal::set_mask(!GLIBC_SIGNALS);
    tell_thread_sanitizer(ignore_begin);
    let _ = catch_unwind(AssertUnwindSafe(body));
    tell_thread_sanitizer(ignore_end);
    std::ptr::without_provenance_mut(process::tid() as usize)
}

/// A panic ends only the thread.
pub fn spawn(
    name: &'static CStr,
    stack_bytes: usize,
    body: impl FnOnce() + Send + 'static,
) -> Result<Service, Error> {
    prepare()?;
    // Only the first caller is one of the host's threads, which alone may take the loader's lock.
    static ANNOTATIONS: OnceBox<[usize; 2]> = OnceBox::new();
    let names = [c"AnnotateIgnoreWritesBegin", c"AnnotateIgnoreWritesEnd"];
    let annotations =
        *ANNOTATIONS.get_or_init(|| Box::new(names.map(|name| first_definition(name).unwrap_or(0))));
    let launch: *mut Launch = Box::into_raw(Box::new((name, annotations, Box::new(body) as _)));
    let (mut thread, mut attributes) = (0, MaybeUninit::uninit());
    // SAFETY: the attributes are set up before their use, and the box is the thread's only if that starts.
    unsafe {
        libc::pthread_attr_init(attributes.as_mut_ptr());
        libc::pthread_attr_setstacksize(attributes.as_mut_ptr(), stack_bytes);
        let mask = signal::set_mask(!GLIBC_SIGNALS);
        let errno = libc::pthread_create(&mut thread, attributes.as_ptr(), run, launch.cast());
        signal::set_mask(mask);
        libc::pthread_attr_destroy(attributes.as_mut_ptr());
        if errno != 0 {
            drop(Box::from_raw(launch));
            let cause = nix::errno::Errno::from_raw(errno).desc();
            let remedy = match errno {
                libc::EINVAL => "after unshare(CLONE_NEWPID), profile the child instead",
                _ => "raise the limits on processes and memory (ulimit -u, -v)",
            };
            return Err(Error::new(errno, format!("cannot start a thread: {cause}; {remedy}")));
        }
    }
    Ok(Service(thread))
}

impl Service {
    /// Waits until the kernel no longer counts it. After `patience_ns`, it is left to end by itself.
    pub fn join(self, patience_ns: Option<u64>) {
        let deadline = patience_ns.map(|ns| timespec(Clock::REALTIME.now_ns() + ns));
        let mut tid = null_mut();
        // SAFETY: the thread is ours, and is joined or detached once.
        let status = unsafe {
            match &deadline {
                Some(deadline) => libc::pthread_timedjoin_np(self.0, &mut tid, deadline),
                None => libc::pthread_join(self.0, &mut tid),
            }
        };
        if status == 0 {
            std::mem::forget(self);
            wait_until(|| (!process::thread_exists(process::pid(), tid as i32)).then_some(()));
        }
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        // SAFETY: it has not been joined.
        unsafe { libc::pthread_detach(self.0) };
    }
}
