//! The records of a perf.data, as in linux/perf_event.h and perf's own perf/event.h.

use super::options::*;
use super::run::{Mapping, Task};

const MMAP: u32 = 1;
const COMM: u32 = 3;
pub const EXIT: u32 = 4;
pub const FORK: u32 = 7;
const MMAP2: u32 = 10;
const AUX: u32 = 11;
const ITRACE_START: u32 = 12;
const SWITCH: u32 = 14;
const SWITCH_CPU_WIDE: u32 = 15;
pub const HEADER_ATTR: u32 = 64;
pub const FINISHED_ROUND: u32 = 68;
pub const AUXTRACE_INFO: u32 = 70;
pub const AUXTRACE: u32 = 71;
pub const HEADER_FEATURE: u32 = 80;

pub const MISC_USER: u16 = 2;
/// It marks a COMM as an exec, and a SWITCH as one out.
const MISC_EXEC_OR_OUT: u16 = 1 << 13;

pub const TRACE_ID: u64 = 101;
pub const SIDEBAND_ID: u64 = 102;

pub fn words(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

pub fn pair(low: u32, high: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}

pub fn text(text: &str) -> Vec<u8> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize((bytes.len() + 1).next_multiple_of(8), 0);
    bytes
}

pub fn record(kind: u32, misc: u16, body: &[u8]) -> Vec<u8> {
    [&kind.to_le_bytes()[..], &misc.to_le_bytes(), &(8 + body.len() as u16).to_le_bytes(), body].concat()
}

/// Who caused a record, where and when.
#[derive(Clone, Copy)]
pub struct Origin<'a> {
    pub options: &'a Options,
    pub task: Task,
    pub cpu: usize,
    /// None for what perf makes up about a program that is already running.
    pub tsc: Option<u64>,
}

impl Origin<'_> {
    pub fn comm(self, name: &str, is_exec: bool) -> Vec<u8> {
        let misc = if is_exec { MISC_EXEC_OR_OUT } else { 0 };
        self.record(COMM, misc, &[words(&[self.ids()]), text(name)].concat())
    }

    pub fn mmap(self, mapping: &Mapping) -> Vec<u8> {
        let mut fields = vec![self.ids(), mapping.start, mapping.end - mapping.start, mapping.offset];
        if !self.options.old_mmap {
            let access = pair((libc::PROT_READ | libc::PROT_EXEC) as u32, libc::MAP_PRIVATE as u32);
            fields.extend([pair(mapping.device[0], mapping.device[1]), mapping.inode, 0, access]);
        }
        let kind = if self.options.old_mmap { MMAP } else { MMAP2 };
        self.record(kind, MISC_USER, &[words(&fields), text(&mapping.path)].concat())
    }

    pub fn fork_or_exit(self, kind: u32, task: Task, parent: Task) -> Vec<u8> {
        let time = self.tsc.map_or(0, nanoseconds);
        self.record(kind, 0, &words(&[pair(task.pid, parent.pid), pair(task.tid, parent.tid), time]))
    }

    pub fn itrace_start(self) -> Vec<u8> {
        self.record(ITRACE_START, 0, &words(&[self.ids()]))
    }

    /// `other` had the CPU before, or gets it next.
    pub fn switch(self, is_out: bool, other: Task) -> Vec<u8> {
        let misc = if is_out { MISC_EXEC_OR_OUT } else { 0 };
        match self.options.buffers {
            Buffers::PerThread => Vec::new(),
            Buffers::PerCpu if self.task.tid == 0 => Vec::new(),
            Buffers::PerCpu => self.record(SWITCH, misc, &[]),
            Buffers::CpuWide => self.record(SWITCH_CPU_WIDE, misc, &words(&[pair(other.pid, other.tid)])),
        }
    }

    pub fn aux(self, offset: usize, size: usize, is_truncated: bool) -> Vec<u8> {
        self.record(AUX, 0, &words(&[offset as u64, size as u64, is_truncated.into()]))
    }

    fn ids(self) -> u64 {
        pair(self.task.pid, self.task.tid)
    }

    fn record(self, kind: u32, misc: u16, body: &[u8]) -> Vec<u8> {
        let id = if [AUX, ITRACE_START].contains(&kind) { TRACE_ID } else { SIDEBAND_ID };
        let sample_id = [
            Some(self.ids()),
            self.options.timed_records.then(|| self.tsc.map_or(0, nanoseconds)),
            (self.options.buffers != Buffers::PerThread).then_some(self.cpu as u64),
            Some(id),
        ];
        let sample_id = sample_id.into_iter().flatten().map(|word| if self.tsc.is_some() { word } else { 0 });
        record(kind, misc, &[body, &words(&Vec::from_iter(sample_id))].concat())
    }
}
