//! Intel Processor Trace.

mod record;
mod record_mock;
mod record_trigger;

#[cfg(feature = "intel-pt")]
mod events;
#[cfg(feature = "intel-pt")]
mod gaps;
#[cfg(feature = "intel-pt")]
mod hardware_file;
#[cfg(feature = "intel-pt")]
mod proof;
#[cfg(feature = "intel-pt")]
mod runs;
#[cfg(feature = "intel-pt")]
mod sideband;
#[cfg(feature = "intel-pt")]
mod stacks;
#[cfg(feature = "intel-pt")]
mod timeline;
#[cfg(feature = "intel-pt")]
mod truth;
