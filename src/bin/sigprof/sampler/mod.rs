//! The parts of the library's `sampler` that serve for another process too, under the names that they use for each other.

// The library uses the rest of each file.
#![allow(dead_code, unused_imports)]

pub mod arch;
#[path = "../../../sampler/cfi/mod.rs"]
pub mod cfi;
pub mod os;
