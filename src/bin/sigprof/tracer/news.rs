//! What the traced processes have done: from the kernel's rings in time order, or from `/proc`.

use super::threads::Threads;
use crate::outside::{Events, procfs};
use crate::perf::Record;
use crate::perf::record::{Mmap, Task};

/// A mapping with the longest path.
const MAX_RECORD_BYTES: usize = 4096 + 128;
/// Processes that never fall silent must not keep us here.
const MAX_PASSES: usize = 8;

pub enum News {
    Record(Record<'static>),
    /// A ring has no room left. The kernel owns up to a loss only with its next record, which may never come.
    Full,
    /// A breakpoint's.
    Hit {
        task: Task,
        address: u64,
    },
}

/// With their times. The rings are read until all are empty at once, so each item comes after its causes.
pub fn take(events: &mut Events, threads: &mut Threads) -> Vec<(u64, News)> {
    let (layout, mut news) = (events.layout(), Vec::new());
    for _ in 0..MAX_PASSES {
        let known = news.len();
        for thread in threads.live.values_mut() {
            while let Some((address, time_ns)) = thread.breakpoints.as_mut().and_then(|it| it.take_hit()) {
                news.push((time_ns, News::Hit { task: thread.task, address }));
            }
        }
        for ring in &mut events.rings {
            news.extend((ring.free_bytes() < MAX_RECORD_BYTES).then_some((0, News::Full)));
            while let Some(bytes) = ring.peek() {
                let record = layout.parse(bytes).and_then(Record::into_sideband).map(News::Record);
                news.extend(layout.time_of(bytes).zip(record));
                ring.pop();
            }
        }
        if news.len() == known {
            break;
        }
    }
    news.sort_by_key(|&(time_ns, _)| time_ns);
    news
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
