//! What the traced processes have done: from the kernel's rings in time order, or from `/proc`.

use super::threads::Threads;
use crate::outside::{Events, procfs};
use crate::perf::Record;
use crate::perf::record::{Mmap, Task};

/// A mapping with the longest path.
const MAX_RECORD_BYTES: usize = 4096 + 128;
/// Processes that write records without pause must not keep this loop going.
const MAX_PASSES: usize = 8;

pub enum Sideband {
    Record(Record<'static>),
    /// A ring has no room left. The kernel reports a loss only with its next record, which may never come.
    Full,
    /// A thread has hit a breakpoint.
    Hit {
        task: Task,
        address: u64,
    },
}

/// With their times. The rings are read until all are empty at once, so each item comes after its causes.
pub fn take(events: &mut Events, threads: &mut Threads) -> Vec<(u64, Sideband)> {
    let (layout, mut items) = (events.sources[0].layout(), Vec::new());
    for _ in 0..MAX_PASSES {
        let known = items.len();
        for thread in threads.live.values_mut() {
            while let Some((address, time_ns)) = thread.breakpoints.as_mut().and_then(|it| it.take_hit()) {
                items.push((time_ns, Sideband::Hit { task: thread.task, address }));
            }
        }
        for ring in &mut events.rings {
            items.extend((ring.free_bytes() < MAX_RECORD_BYTES).then_some((0, Sideband::Full)));
            while let Some(bytes) = ring.peek() {
                let record = layout.parse(bytes).and_then(Record::into_sideband).map(Sideband::Record);
                items.extend(layout.time_of(bytes).zip(record));
                ring.pop();
            }
        }
        if items.len() == known {
            break;
        }
    }
    items.sort_by_key(|&(time_ns, _)| time_ns);
    items
}

/// With the inode of each.
pub fn present_code(pid: u32) -> impl Iterator<Item = (Mmap, u64)> {
    // The page of `[vsyscall]` lies in the kernel, and is never traced.
    let areas = procfs::code(pid).into_iter().filter(|area| area.mapping.start.cast_signed() >= 0);
    areas.map(move |procfs::Area { mut mapping, inode, .. }| {
        if mapping.path.as_os_str().is_empty() {
            mapping.path = "//anon".into();
        }
        (Mmap { pid, mapping, ..Mmap::default() }, inode)
    })
}
