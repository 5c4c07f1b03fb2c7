//! The profile so far, as bytes.

use super::control;
use super::failure::Failure;
use super::quiet::wait_for;
use super::recorders::PROFILE;
use super::state::locked;
use crate::base::os::memory;

/// A mapping of its own, because the allocator may not be called under the session's lock.
pub struct Snapshot {
    address: usize,
    length: usize,
}

/// Of the running profile, or else of the last one. `start` restricts it to the profile of that number.
pub fn snapshot(start: Option<u32>) -> Result<Snapshot, Failure> {
    match control::flush(start) {
        Err(Failure::NotRunning) | Ok(()) => {}
        Err(failure) => return Err(failure),
    }
    locked(|session, _| {
        let mut output = wait_for(&PROFILE.file).ok_or(Failure::Stuck)?;
        if PROFILE.is_open() && !output.destination.exists() {
            // A descendant makes its file only when it must.
            let made = output.writer().map(drop);
            output.destination.rest();
            made.map_err(Failure::Open)?;
        }
        let length = output.bytes() as usize;
        if length == 0 || !session.is_latest(start) {
            return Err(Failure::NotRunning);
        }
        let copy = Snapshot { address: memory::map(length).map_err(Failure::Memory)?, length };
        // SAFETY: the mapping is new, and that long.
        let buffer = unsafe { std::slice::from_raw_parts_mut(copy.address as *mut u8, length) };
        output.destination.read(buffer).map(|()| copy).map_err(Failure::Read)
    })
}

impl Snapshot {
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the mapping lasts as long as `self`.
        unsafe { std::slice::from_raw_parts(self.address as *const u8, self.length) }
    }
}

impl Drop for Snapshot {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours alone.
        unsafe { memory::unmap(self.address, self.length) }
    }
}
