//! What goes into the file.

use crate::base::os::perf::Attributes;
use crate::perf::Record;
use crate::perf::intel_pt::TscConversion;
use crate::perf::record::Task;

pub struct TraceFile {
    pub event_name: String,
    pub settings: TraceSettings,
    pub tsc_conversion: Option<TscConversion>,
    /// In the order of their times, which are by perf's clock. What was there before the recording has time 0.
    pub records: Vec<(u64, Record<'static>)>,
    pub traces: Vec<ThreadTrace>,
}

/// The bits are those of the attributes' `config`, whether or not they are set there.
pub struct TraceSettings {
    pub attributes: Attributes,
    pub tsc_bit: u64,
    pub no_return_compression_bit: u64,
    pub mtc_bit: u64,
    pub mtc_period_bits: u64,
    pub cyc_bit: u64,
    /// So many ticks of the TSC take as long as so many of the crystal clock.
    pub tsc_to_crystal: (u64, u64),
    pub max_non_turbo_ratio: u64,
    pub has_event_trace: bool,
}

pub struct ThreadTrace {
    pub task: Task,
    pub bytes: Vec<u8>,
    pub has_wrapped: bool,
    /// From after its end. A TSC packet lacks the top byte.
    pub reference_tsc: u64,
}
