//! Entering and leaving a guest's profile.

use super::with_guest;
use crate::base::os::Errno;
use crate::error::Error;
use crate::sampler::guest::Guest;
use crate::sampler::threads::Seat;
use crate::session::{Failure, thread_life};

#[inline]
fn own_seat() -> Option<&'static Seat> {
    thread_life::remembered()?.seat()
}

/// The usual case, with no system call. False if `enter` has work to do, or an error to give.
#[inline]
pub fn try_enter(guest: &'static Guest) -> bool {
    own_seat().is_some_and(|seat| seat.try_enter(guest))
}

/// False if the caller is not inside.
#[inline]
pub fn try_leave(guest: &Guest) -> bool {
    own_seat().filter(|seat| seat.is_inside(guest)).map(Seat::leave).is_some()
}

/// Sets the calling thread up for this guest, and enters.
#[cold]
pub fn enter(guest: &'static Guest) -> Result<(), Error> {
    // The allocator may not be called under the lock.
    let mut spare = Some(Box::new(Seat::new()));
    let outcome = with_guest(guest, |mask| {
        let seat = thread_life::callers_record()
            .and_then(|thread| thread.seat_or(|| Some(Box::leak(spare.take()?))));
        let seat = seat.ok_or(Failure::Memory(Errno(libc::ENOMEM)))?;
        if seat.inside().is_some() {
            return Err(Failure::Inside);
        }
        if !guest.is_open() {
            return Err(Failure::NoAddresses);
        }
        // SAFETY: we hold the lock.
        seat.prepare_for(guest, unsafe { guest.setup() }.shape.engine);
        thread_life::attach_caller(mask);
        if seat.signal().is_some() && !seat.has_sources() {
            seat.retire();
            return Err(Failure::Timer(Errno(libc::EAGAIN)));
        }
        seat.try_enter(guest).then_some(()).ok_or(Failure::Destroyed)
    });
    thread_life::remember_caller();
    outcome.map_err(|failure| failure.into_error(b""))
}
