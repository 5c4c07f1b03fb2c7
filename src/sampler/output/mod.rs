//! Gets samples into a profile that is valid at every moment.

mod batch;
mod destination;
mod legacy;
mod legacy_names;
mod memory_file;
mod profile_file;
pub mod proto;
mod sink;
mod subject;
#[cfg(test)]
mod tests;
mod trace_end;
mod used_names;

pub use batch::Batch;
pub use destination::{Naming, PID_MARK};
pub use profile_file::ProfileFile;
pub use subject::Subject;
pub use trace_end::{State, THREAD_WORDS, Whose, for_format, thread_words, with_thread};

use crate::base::try_lock::TryLock;

/// Handlers give up if it is taken. Others may wait for it, and take it before any lane.
pub static OUTPUT: TryLock<ProfileFile> = TryLock::new(ProfileFile::CLOSED);
