//! Records Intel Processor Trace: a ring for each thread that overwrites itself, and then one snapshot of them all.

// Each imports only from those above it.
mod budget;
mod pmu;
mod shortfall;
mod unroll;

mod breakpoints;
mod trace_ring;

mod threads;

mod history;
mod sideband;
mod trigger;

mod recorder;

mod hold;

mod launch;

pub use budget::{MAX_RING_BYTES, MIN_RING_BYTES};
pub use launch::launch;
pub use pmu::Pmu;
pub use recorder::{Recorder, Snapshot};
