//! Decoding, against the truth of single-stepped programs.

mod events;
mod gaps;
mod hardware_file;
mod proof;
mod runs;
mod sideband;
mod stacks;
mod timeline;
mod truth;
