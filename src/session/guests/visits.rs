//! Entering and leaving a guest's profile.

use super::with_guest;
use crate::base::os::Errno;
use crate::error::Error;
use crate::sampler::guest::Guest;
use crate::sampler::threads::GuestState;
use crate::session::failure::Failure;
use crate::session::thread_life;

#[inline]
fn own_state() -> Option<&'static GuestState> {
    thread_life::remembered()?.guest_state()
}

/// The usual case, with no system call. False if `enter` has work to do, or an error to give.
#[inline]
pub fn try_enter(guest: &'static Guest) -> bool {
    own_state().is_some_and(|state| state.try_enter(guest))
}

/// False if the caller is not inside.
#[inline]
pub fn try_leave(guest: &Guest) -> bool {
    own_state().filter(|state| state.is_inside(guest)).map(GuestState::leave).is_some()
}

/// Sets the calling thread up for this guest, and enters.
#[cold]
pub fn enter(guest: &'static Guest) -> Result<(), Error> {
    // The allocator may not be called under the lock.
    let mut spare = Some(Box::new(GuestState::new()));
    let outcome = with_guest(guest, |mask| {
        let state = thread_life::callers_record()
            .and_then(|thread| thread.guest_state_or(|| Some(Box::leak(spare.take()?))));
        let state = state.ok_or(Failure::Memory(Errno(libc::ENOMEM)))?;
        if state.inside().is_some() {
            return Err(Failure::Inside);
        }
        if !guest.is_open() {
            return Err(Failure::NoAddresses);
        }
        // SAFETY: we hold the lock.
        state.prepare_for(guest, unsafe { guest.setup() }.engine);
        thread_life::attach_caller(mask);
        if state.signal().is_some() && !state.has_sources() {
            state.retire();
            return Err(Failure::Timer(Errno(libc::EAGAIN)));
        }
        state.try_enter(guest).then_some(()).ok_or(Failure::Destroyed)
    });
    thread_life::remember_caller();
    outcome.map_err(|failure| failure.into_error(b""))
}
