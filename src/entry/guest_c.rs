//! The C API for guests' profiles. `include/sigprof.h` is generated from this file, comments included.

use super::boundary::status;
use crate::error::Error;
use crate::sampler::guest::{Guest, GuestRange};
use crate::session::guests::{self, visits};
use std::ffi::{CStr, c_char, c_int, c_void};

/// Fills `frames` with at most `capacity` addresses, innermost first, and returns how many.
/// As with backtrace(3), a caller's address is the one after its call. `context` is a ucontext_t.
/// It runs in the signal handler, on the sampled thread, so it must be async-signal-safe.
pub type BacktraceFunction = Option<
    unsafe extern "C" fn(
        argument: *mut c_void,
        context: *const c_void,
        frames: *mut usize,
        capacity: usize,
    ) -> usize,
>;

/// Returns the guest's address for an address within a native instruction, or 0 if it has none.
/// It runs in the signal handler too.
pub type TranslateFunction = Option<unsafe extern "C" fn(argument: *mut c_void, address: usize) -> u64>;

fn given<T>(value: Option<T>, name: &str, remedy: &str) -> Result<T, Error> {
    value.ok_or_else(|| Error::invalid(format!("{name} is NULL; pass {remedy}")))
}

/// # Safety
/// It is NULL or came from `profiler_guest_create`. Guests are never freed.
unsafe fn checked(guest: *mut Guest) -> Result<&'static Guest, Error> {
    // SAFETY: the caller's promise.
    given(unsafe { guest.as_ref() }, "guest", "what profiler_guest_create gave")
}

/// Creates a profile that counts only the time between profiler_guest_enter and profiler_guest_leave.
/// `options` is like "file=guest.prof,freq=1000,module=guest.wasm", or NULL for the defaults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn profiler_guest_create(options: *const c_char, guest: *mut *mut Guest) -> c_int {
    status(|| {
        // SAFETY: the caller gives a C string and a place for a pointer, or NULL.
        let (text, slot) =
            unsafe { (if options.is_null() { c"" } else { CStr::from_ptr(options) }, guest.as_mut()) };
        let slot = given(slot, "guest", "the address of a pointer")?;
        *slot = std::ptr::null_mut();
        super::setup::prepare()?;
        *slot = std::ptr::from_ref(guests::create(text.to_bytes())?).cast_mut();
        Ok(())
    })
}

/// Has `backtrace` find the frames, in place of our unwinder. Like the next two calls, it keeps
/// `argument` or a copy of the map, and fails with -EBUSY while a thread is inside.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn profiler_guest_set_backtrace(
    guest: *mut Guest,
    backtrace: BacktraceFunction,
    argument: *mut c_void,
) -> c_int {
    status(|| {
        // SAFETY: the caller gives a guest or NULL.
        let guest = unsafe { checked(guest) }?;
        guests::set_backtrace(guest, given(backtrace, "backtrace", "a function")?, argument as _)
    })
}

/// Translates native addresses to those of the module, and drops the frames that are in no range.
/// The ranges may be in any order, and may not overlap. They replace any earlier map or translator.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn profiler_guest_set_map(
    guest: *mut Guest,
    ranges: *const GuestRange,
    count: usize,
) -> c_int {
    status(|| {
        given((!ranges.is_null()).then_some(()), "ranges", "an array")?;
        guests::check_range_count(count)?;
        // SAFETY: the caller gives a guest or NULL, and that many ranges.
        unsafe { guests::set_map(checked(guest)?, std::slice::from_raw_parts(ranges, count)) }
    })
}

/// Like profiler_guest_set_map, with a function in place of the ranges.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn profiler_guest_set_translator(
    guest: *mut Guest,
    translate: TranslateFunction,
    argument: *mut c_void,
) -> c_int {
    status(|| {
        // SAFETY: the caller gives a guest or NULL.
        let guest = unsafe { checked(guest) }?;
        guests::set_translator(guest, given(translate, "translate", "a function")?, argument as _)
    })
}

/// Counts the calling thread's time from now on. A thread is inside one profile at most, or gets -EALREADY.
/// After a thread's first call, this makes no system call unless the profile has a shorter interval than any before.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn profiler_guest_enter(guest: *mut Guest) -> c_int {
    // SAFETY: the caller gives a guest or NULL.
    unsafe {
        if guest.as_ref().is_some_and(visits::try_enter) {
            0
        } else {
            status(|| visits::enter(checked(guest)?))
        }
    }
}

/// Stops counting the calling thread's time. It makes no system call.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn profiler_guest_leave(guest: *mut Guest) -> c_int {
    // SAFETY: the caller gives a guest or NULL.
    unsafe {
        if guest.as_ref().is_some_and(visits::try_leave) {
            return 0;
        }
        status(|| -> Result<(), Error> {
            checked(guest)?;
            Err(Error::new(libc::ESRCH, "this thread is not inside that profile; enter it first"))
        })
    }
}

/// Writes all samples so far, and goes on.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn profiler_guest_flush(guest: *mut Guest) -> c_int {
    // SAFETY: the caller gives a guest or NULL.
    status(|| guests::flush(unsafe { checked(guest) }?))
}

/// Completes the file and ends the profile, even if the file could not be written.
/// While a thread is inside, it fails with -EBUSY and changes nothing.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn profiler_guest_destroy(guest: *mut Guest) -> c_int {
    // SAFETY: the caller gives a guest or NULL.
    status(|| guests::destroy(unsafe { checked(guest) }?))
}
