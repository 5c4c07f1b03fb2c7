//! Gets samples into a profile that is valid at every moment.

mod batch;
mod destination;
mod legacy;
mod profile_file;
pub mod proto;
mod sink;

pub use batch::Batch;
pub use destination::{Naming, PID_MARK};
pub use profile_file::ProfileFile;

use super::try_lock::TryLock;

/// What a thread was doing, in a profile of wall time.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Running = 1,
    Waiting = 2,
}

/// The first of the words that follow a trace's frames.
pub fn thread_word(tid: i32, state: Option<State>) -> u64 {
    state.map_or(0, |state| state as u64) << 32 | u64::from(tid as u32)
}

/// Handlers give up if it is taken. Others may wait for it, and take it before any lane.
pub static OUTPUT: TryLock<ProfileFile> = TryLock::new(ProfileFile::CLOSED);
