//! The heap dumps that gperftools and jemalloc write as text: a header, stacks with their totals, and the maps.

mod allocator;
mod lines;
mod read;

pub use allocator::drop_allocator_frames;
pub use lines::is_start;
pub use read::read;

/// It is there from the reading until the frames have names, by which the allocator's are known.
const ALLOCATOR_COMMENT: &str = "[has allocator frames]";
