//! Finds the Intel PT packets in a perf.data, and reads the records that go with them.

// Each imports only from those above it.
mod pieces;
mod settings;
mod sideband;

mod index;

pub use index::Indexer;
