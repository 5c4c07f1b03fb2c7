//! What `perf record` writes, to a file or to a pipe.

// Each imports only from those above it.
mod events;
mod features;
mod records;
mod sections;

mod header;

mod read;

pub use read::{is_start, read};
pub use records::{admit, next_record};
