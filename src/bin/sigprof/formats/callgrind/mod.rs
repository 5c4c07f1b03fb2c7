//! Valgrind's callgrind format, for `callgrind_annotate` and KCachegrind.

mod graph;
mod write;

pub use write::write;
