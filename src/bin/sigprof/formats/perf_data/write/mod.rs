//! Writes a snapshot of Intel Processor Trace, as `perf record --per-thread --snapshot` would.

// Each imports only from those above it.
mod trace_file;

mod records;

mod features;

mod file;

pub use file::write;
pub use trace_file::{ThreadTrace, TraceFile, TraceSettings};
