//! Where the parts of a trace are in its file, and what is needed to decode them. The packets stay in the file.

use crate::perf::Record;
use crate::perf::intel_pt::TscConversion;
use crate::perf::record::Task;
use std::fs::File;
use std::io;
use std::ops::Range;
use std::os::unix::fs::FileExt;

pub struct Recording {
    pub file: File,
    pub cpu: Cpu,
    /// None if the kernel did not say how the TSC relates to its clock.
    pub clock: Option<TscConversion>,
    pub buffers: Vec<Buffer>,
    /// Mappings, names, forks and exits in time order. Those from before the recording have the time 0.
    pub history: Vec<(u64, Record<'static>)>,
    /// Gives None for any other record.
    pub parse_switch: Box<SwitchParser>,
    /// Since 1970, or 0.
    pub started_ns: u64,
}

/// The time of every record in a history that has no times.
pub const UNTIMED: u64 = u64::MAX;

pub type SwitchParser = dyn Fn(&[u8]) -> Option<Switch>;

/// What the packets' meaning depends on. A field is 0 if it was not recorded.
#[derive(Clone, Copy, Default)]
pub struct Cpu {
    pub family: u16,
    pub model: u8,
    pub stepping: u8,
    pub mtc_period: u8,
    pub base_ratio: u8,
    /// TSC ticks to those of the crystal clock.
    pub tsc_ratio: (u32, u32),
}

/// All that one ring held.
pub struct Buffer {
    pub pieces: Vec<Piece>,
    /// Its thread. For a CPU's ring, the one to assume if no switch was recorded.
    pub task: Task,
    pub cpu: Option<u32>,
    /// Short runs of whole records in the file, among which are the switches of that CPU.
    pub switches: Vec<Range<u64>>,
}

#[derive(Clone)]
pub struct Piece {
    /// In the file.
    pub bytes: Range<u64>,
    pub link: Link,
    /// The TSC at about that time, or 0.
    pub reference: u64,
}

/// How some packets follow those before them.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Link {
    Direct,
    /// As two snapshots do.
    Apart,
    AfterLoss,
}

/// A CPU went from one thread to another. Either is None if it is not known, or not a program's.
#[derive(Clone, Copy)]
pub struct Switch {
    pub cpu: u32,
    pub time_ns: u64,
    pub from: Option<Task>,
    pub to: Option<Task>,
}

pub fn read_range(file: &File, range: Range<u64>) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; (range.end - range.start) as usize];
    file.read_exact_at(&mut bytes, range.start)?;
    Ok(bytes)
}
