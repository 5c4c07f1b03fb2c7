//! The Rust API for guests' profiles.

use crate::error::Error;
use crate::sampler::guest::{self, Backtrace, GuestRange, Translate};
use crate::sampler::threads::uncounted;
use crate::session::guests::{self, visits};
use std::ffi::c_void;
use std::fmt;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;

/// A profile of the code that an embedded virtual machine runs. Only time inside a [`GuestScope`] counts.
///
/// Dropping it completes the file; [`finish`](Self::finish) also reports errors.
#[must_use = "dropping it ends the profile"]
pub struct Guest(&'static guest::Guest);

/// The thread that made it is inside the profile for as long as it lives.
#[derive(Debug)]
#[must_use = "dropping it leaves the profile"]
pub struct GuestScope<'a>(&'a Guest, PhantomData<*const ()>);

impl Guest {
    /// `options` is like `"file=guest.prof,freq=1000,module=guest.wasm"`.
    pub fn new(options: &str) -> Result<Self, Error> {
        uncounted(|| super::setup::prepare().and_then(|()| guests::create(options.as_bytes()))).map(Self)
    }

    /// Translates native addresses to those of the module, and drops the frames that are in no range.
    /// The ranges may be in any order, and may not overlap.
    pub fn set_map(&mut self, ranges: &[GuestRange]) -> Result<(), Error> {
        uncounted(|| guests::set_map(self.0, ranges))
    }

    /// Like [`set_map`](Self::set_map), with a function. It gets `argument` and an address within a native
    /// instruction, and returns the guest's address or 0.
    ///
    /// # Safety
    /// For as long as the profile lasts, a signal handler on any thread inside it may make that call.
    pub unsafe fn set_translator(
        &mut self,
        translate: Translate,
        argument: *mut c_void,
    ) -> Result<(), Error> {
        uncounted(|| guests::set_translator(self.0, translate, argument as usize))
    }

    /// Has `backtrace` find the frames, in place of our unwinder. It gets `argument`, the `ucontext_t`, an array
    /// and its capacity. It stores the innermost address and then return addresses, and returns how many.
    ///
    /// # Safety
    /// As for [`set_translator`](Self::set_translator).
    pub unsafe fn set_backtrace(&mut self, backtrace: Backtrace, argument: *mut c_void) -> Result<(), Error> {
        uncounted(|| guests::set_backtrace(self.0, backtrace, argument as usize))
    }

    /// Counts the calling thread's time. It fails if the thread is inside a profile already.
    #[inline]
    pub fn enter(&self) -> Result<GuestScope<'_>, Error> {
        if !visits::try_enter(self.0) {
            uncounted(|| visits::enter(self.0))?;
        }
        Ok(GuestScope(self, PhantomData))
    }

    /// Writes all samples so far, and goes on.
    pub fn flush(&self) -> Result<(), Error> {
        uncounted(|| guests::flush(self.0))
    }

    /// Completes the file and ends the profile.
    pub fn finish(self) -> Result<(), Error> {
        uncounted(|| guests::destroy(ManuallyDrop::new(self).0))
    }
}

impl fmt::Debug for Guest {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.debug_struct("Guest").finish_non_exhaustive()
    }
}

impl Drop for Guest {
    fn drop(&mut self) {
        let _ = uncounted(|| guests::destroy(self.0));
    }
}

impl Drop for GuestScope<'_> {
    #[inline]
    fn drop(&mut self) {
        visits::try_leave(self.0.0);
    }
}
