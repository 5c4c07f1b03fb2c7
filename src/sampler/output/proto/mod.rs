//! Writes profile.proto a piece at a time.
//!
//! Protobuf messages add up when they are joined, and so do gzip members. So each save appends a chunk
//! that is both, and that refers only to what is before it. Counts have a fixed width and are updated
//! in place. Readers name native code through the mappings. A named frame's location has a cell too,
//! which leads to its function once that is in the file.

mod append;
mod chunk;
mod ids;
mod writer;

pub use writer::{Layout, Writer, recorded_microseconds};
