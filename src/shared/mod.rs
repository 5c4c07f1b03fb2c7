//! What both the library and the `sigprof` program compile, so that they name and show code alike.
//!
//! It imports nothing from either.

pub mod address;
pub mod aliases;
pub mod backtracking;
pub mod demangle;
pub mod jumps;
pub mod kallsyms;
pub mod perf_map;
pub mod ranges;
pub mod recording;
pub mod text;
pub mod token;

pub mod flame;
