//! The mappings, names, births and ends that a decoder needs, in bounded memory.
//!
//! Only the latest records are kept. Earlier ones are summed up as the state that they led to.

use crate::perf::Record;
use crate::perf::record::{Mmap, Task};
use crate::profile::Mapping;
use std::collections::{BTreeMap, VecDeque};

const MAX_RECORDS: usize = 1 << 16;

#[derive(Default)]
pub struct History {
    /// As they were before the oldest record.
    processes: BTreeMap<u32, Process>,
    /// With their times.
    records: VecDeque<(u64, Record<'static>)>,
    summed_up: u64,
    /// Of the last record that was summed up.
    pub horizon_ns: u64,
}

#[derive(Default)]
struct Process {
    names: BTreeMap<u32, String>,
    /// By start and end, with a number that says which of two that overlap came later.
    code: BTreeMap<(u64, u64), (u64, Mapping)>,
}

impl History {
    pub fn add(&mut self, time_ns: u64, record: Record<'static>) {
        self.records.push_back((time_ns, record));
        if self.records.len() > MAX_RECORDS
            && let Some((time_ns, oldest)) = self.records.pop_front()
        {
            self.horizon_ns = time_ns;
            self.sum_up(oldest);
        }
    }

    fn sum_up(&mut self, record: Record) {
        self.summed_up += 1;
        match record {
            Record::Mmap(Mmap { pid, mapping, .. }) => {
                let (code, start, end) =
                    (&mut self.processes.entry(pid).or_default().code, mapping.start, mapping.end);
                code.extract_if((start, 0)..(end, 0), |&(_, old_end), _| old_end <= end).for_each(drop);
                code.insert((start, end), (self.summed_up, mapping));
            }
            Record::Comm { task, name, is_exec } => {
                if is_exec {
                    self.processes.remove(&task.pid);
                }
                self.processes.entry(task.pid).or_default().names.insert(task.tid, name);
            }
            Record::Fork { task, parent, .. } => {
                let origin = self.processes.get(&parent.pid);
                let name =
                    origin.and_then(|origin| origin.names.get(&parent.tid)).cloned().unwrap_or_default();
                if task.pid != parent.pid {
                    let code = origin.map(|origin| origin.code.clone()).unwrap_or_default();
                    self.processes.insert(task.pid, Process { code, ..Process::default() });
                }
                self.processes.entry(task.pid).or_default().names.insert(task.tid, name);
            }
            Record::Exit(task) => {
                let names = &mut self.processes.entry(task.pid).or_default().names;
                names.remove(&task.tid);
                if names.is_empty() {
                    self.processes.remove(&task.pid);
                }
            }
            _ => {}
        }
    }

    /// What was summed up comes first, at time 0.
    pub fn into_records(self) -> Vec<(u64, Record<'static>)> {
        let mut records = Vec::new();
        for (pid, Process { names, code }) in self.processes {
            let name = |(tid, name)| Record::Comm { task: Task { pid, tid }, name, is_exec: false };
            let in_order: BTreeMap<_, _> = code.into_values().collect();
            let mappings =
                in_order.into_values().map(|mapping| Record::Mmap(Mmap { pid, mapping, ..Mmap::default() }));
            records.extend(names.into_iter().map(name).chain(mappings).map(|record| (0, record)));
        }
        records.extend(self.records);
        records
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn mapped(pid: u32, start: u64, end: u64) -> Record<'static> {
        Record::Mmap(Mmap { pid, mapping: Mapping { start, end, ..Mapping::default() }, ..Mmap::default() })
    }

    fn named(pid: u32, name: &str, is_exec: bool) -> Record<'static> {
        Record::Comm { task: Task { pid, tid: pid }, name: name.into(), is_exec }
    }

    #[test]
    fn old_records_become_the_state_that_they_led_to() {
        let task = |pid| Task { pid, tid: pid };
        let fork = |pid| Record::Fork { task: task(pid), parent: task(1), existed: false };
        let parent = [named(1, "parent", true), mapped(1, 20, 30), mapped(1, 10, 90), mapped(1, 5, 15)];
        let children =
            [fork(2), fork(3), fork(4), named(3, "other", true), mapped(3, 1, 2), Record::Exit(task(4))];
        let recent = std::iter::repeat_n(Record::Exit(task(9)), MAX_RECORDS);
        let mut history = History::default();
        let all = parent.into_iter().chain(children).chain([Record::Exit(task(1))]).chain(recent);
        all.zip(1..).for_each(|(record, time_ns)| history.add(time_ns, record));
        assert_eq!(history.horizon_ns, 11);

        let records = history.into_records();
        let state = [
            named(2, "parent", false),
            mapped(2, 10, 90),
            mapped(2, 5, 15),
            named(3, "other", false),
            mapped(3, 1, 2),
        ];
        assert_eq!(records[..5], state.map(|record| (0, record)));
        assert_eq!((records[5].0, records.len()), (12, 5 + MAX_RECORDS));
    }
}
