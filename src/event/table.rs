//! The events that have names of their own. Each is a row.

use crate::base::os::perf::attributes::{TYPE_CACHE, TYPE_HARDWARE};
use Kind::{CpuTime, Hardware, Sized, Software, WallTime};

const READ_MISSES: u64 = 1 << 16;

/// Where an event happens, which decides how it may signal.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub enum Site {
    /// Between two instructions.
    Code,
    /// In the kernel, because of an instruction that is then tried again.
    Fault,
    /// Only ever in the kernel.
    Kernel,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    CpuTime,
    WallTime,
    /// With perf's number for it.
    Software(u64, Site),
    /// With perf's type and number, and its default interval. That is a prime, so that it does not keep step with a loop.
    Hardware(u32, u64, u64),
    /// A function whose calls count in bytes, with the number of its size argument.
    Sized(usize),
}

pub struct Row {
    pub name: &'static str,
    pub kind: Kind,
    /// For `sigprof events`.
    #[allow(dead_code, reason = "only the program shows it")]
    pub meaning: &'static str,
}

const fn row(name: &'static str, kind: Kind, meaning: &'static str) -> Row {
    Row { name, kind, meaning }
}

pub const EVENTS: [Row; 22] = [
    row("cpu", CpuTime, "CPU time"),
    row("wall", WallTime, "Elapsed time on every thread, running or not"),
    row("page-faults", Software(2, Site::Fault), "Page faults"),
    row("context-switches", Software(3, Site::Kernel), "Times that a thread left the CPU"),
    row("cycles", Hardware(TYPE_HARDWARE, 0, 2_000_003), "CPU cycles"),
    row("instructions", Hardware(TYPE_HARDWARE, 1, 2_000_003), "Instructions retired"),
    row("cache-references", Hardware(TYPE_HARDWARE, 2, 100_003), "Accesses to the last cache"),
    row("cache-misses", Hardware(TYPE_HARDWARE, 3, 10_007), "Misses in the last cache"),
    row("branches", Hardware(TYPE_HARDWARE, 4, 400_009), "Branches"),
    row("branch-misses", Hardware(TYPE_HARDWARE, 5, 10_007), "Mispredicted branches"),
    row("bus-cycles", Hardware(TYPE_HARDWARE, 6, 100_003), "Bus cycles"),
    row(
        "L1-dcache-load-misses",
        Hardware(TYPE_CACHE, READ_MISSES, 100_003),
        "Loads that miss the first cache",
    ),
    row("LLC-load-misses", Hardware(TYPE_CACHE, READ_MISSES | 2, 10_007), "Loads that miss the last cache"),
    row("dTLB-load-misses", Hardware(TYPE_CACHE, READ_MISSES | 3, 10_007), "Loads that miss the TLB"),
    row("malloc", Sized(1), "Bytes asked for"),
    row("mmap", Sized(2), "Bytes asked for"),
    row("read", Sized(3), "Bytes asked for"),
    row("write", Sized(3), "Bytes offered"),
    row("send", Sized(3), "Bytes offered"),
    row("recv", Sized(3), "Bytes asked for"),
    row("sendto", Sized(3), "Bytes offered"),
    row("recvfrom", Sized(3), "Bytes asked for"),
];

/// Case matters only in the name of a function.
pub fn find(name: &str) -> Option<&'static Row> {
    EVENTS
        .iter()
        .find(|row| row.name == name || !matches!(row.kind, Sized(_)) && row.name.eq_ignore_ascii_case(name))
}

impl Kind {
    pub fn is_time(self) -> bool {
        matches!(self, CpuTime | WallTime)
    }
}

pub fn is_time(name: &str) -> bool {
    find(name).is_some_and(|row| row.kind.is_time())
}
