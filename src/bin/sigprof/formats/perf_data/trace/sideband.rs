//! The records that say which thread a CPU ran.

use crate::formats::perf_data::events::Events;
use crate::perf::Bytes;
use crate::perf::record::{Head, MISC_FLAG, Task, kind};
use crate::trace::recording::Switch;

/// The task that an ITRACE_START or SWITCH_CPU_WIDE record names.
pub fn named_task(record: &[u8]) -> Option<Task> {
    let mut body = Bytes(record.get(Head::BYTES..)?);
    Some(Task { pid: body.u32()?, tid: body.u32()? })
}

/// None for another record, and for one that lacks its CPU or time.
pub fn parse_switch(events: &Events, record: &[u8]) -> Option<Switch> {
    let head = Head::parse(record)?;
    let is_out = head.misc & MISC_FLAG != 0;
    let layout = events.layout_of(record)?;
    let (from, to) = match head.kind {
        kind::ITRACE_START => (None, named_task(record)),
        kind::SWITCH if is_out => (layout.task_of(record), None),
        kind::SWITCH => (None, layout.task_of(record)),
        kind::SWITCH_CPU_WIDE if is_out => (layout.task_of(record), named_task(record)),
        kind::SWITCH_CPU_WIDE => (None, layout.task_of(record)),
        _ => return None,
    };
    // The idle task has the id 0, and one that is nearly gone -1.
    let [from, to] = [from, to].map(|task| task.filter(|task| ![0, u32::MAX].contains(&task.tid)));
    Some(Switch { cpu: layout.cpu_of(record)?, time_ns: layout.time_of(record)?, from, to })
}
