//! `/tmp/perf-PID.map`, in which a JIT lists its code.

mod file;
pub mod history;

pub use file::{Map, Origin, Stamp};
