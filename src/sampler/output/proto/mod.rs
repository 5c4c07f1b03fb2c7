//! Writes profile.proto a piece at a time.
//!
//! Protobuf messages add up when they are joined, and so do gzip members. So each save appends a chunk
//! that is both, and that refers only to what is before it. Counts have a fixed width and are updated
//! in place. Locations have no names: readers find those through the mappings.

mod chunk;
mod crc;
mod fields;
mod ids;
mod writer;

pub use writer::{Layout, Writer, recorded_microseconds};
