//! How a run is traced and stored.

use std::ops::Range;

pub const TIME_SHIFT: u64 = 31;
/// A TSC of 1.2 GHz.
pub const TIME_MULTIPLIER: u64 = 1_789_569_706;
pub const TIME_ZERO: u64 = 32_694_350_959_u64.wrapping_neg();
/// In units of 100 MHz.
pub const NOMINAL_RATIO: u64 = 12;
pub const CYCLES_PER_TICK: u64 = 2;
/// Ticks of the TSC in one of the crystal clock.
pub const TICKS_PER_CRYSTAL: u64 = 50;
/// An MTC packet comes every 2^3 ticks of the crystal clock.
pub const MTC_SHIFT: u64 = 3;

pub fn nanoseconds(tsc: u64) -> u64 {
    TIME_ZERO.wrapping_add(((u128::from(tsc) * u128::from(TIME_MULTIPLIER)) >> TIME_SHIFT) as u64)
}

/// Each has the packets of those before it.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Timing {
    None,
    Tsc,
    Mtc,
    Cyc,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Buffers {
    PerThread,
    /// Two CPUs, with SWITCH records.
    PerCpu,
    /// Two CPUs, with SWITCH_CPU_WIDE records.
    CpuWide,
}

#[derive(Clone, Debug)]
pub struct Options {
    pub timing: Timing,
    pub first_tsc: u64,
    pub compresses_returns: bool,
    /// Up to 47 branches in a packet, and not 6.
    pub long_tnt: bool,
    /// The target of an indirect branch waits for a TNT packet that is not full yet.
    pub defers_tips: bool,
    pub psb_bytes: usize,
    /// Steps between made-up interrupts. Every third takes the thread off its CPU.
    pub interrupt_steps: usize,
    pub buffers: Buffers,
    /// The buffers are read whenever one has this many new bytes.
    pub chunk_bytes: usize,
    /// `perf record --per-thread` gives its records no time.
    pub timed_records: bool,
    /// MMAP records in place of MMAP2.
    pub old_mmap: bool,
    /// The steps whose packets the processor drops.
    pub overflow: Option<Range<usize>>,
    /// The steps during which the buffer is full.
    pub full_buffer: Option<Range<usize>>,
    /// The steps at which the last `ring_bytes` are stored. If there are any, nothing else is.
    pub snapshots: Vec<usize>,
    pub ring_bytes: usize,
    /// How often the steps from the first call of the function `one_round` to the second are taken.
    pub rounds: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            timing: Timing::Mtc,
            first_tsc: 0x1234_5678_9abc,
            compresses_returns: true,
            long_tnt: false,
            defers_tips: false,
            psb_bytes: 512,
            interrupt_steps: 1009,
            buffers: Buffers::PerThread,
            chunk_bytes: usize::MAX,
            timed_records: true,
            old_mmap: false,
            overflow: None,
            full_buffer: None,
            snapshots: Vec::new(),
            ring_bytes: 0,
            rounds: 1,
        }
    }
}
