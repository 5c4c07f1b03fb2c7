//! Which thread a buffer's packets belong to. A CPU's switches are read from the file as time passes.

use super::recording::{Buffer, Recording, Switch, read_range};
use crate::perf::Bytes;
use crate::perf::record::{Head, Task};
use anyhow::Result;
use std::collections::VecDeque;
use std::ops::Range;

pub struct Switches<'a> {
    recording: &'a Recording,
    buffer: &'a Buffer,
    unread: std::slice::Iter<'a, Range<u64>>,
    coming: VecDeque<Switch>,
    current: Option<Task>,
    latest: Task,
}

impl<'a> Switches<'a> {
    pub fn new(recording: &'a Recording, buffer: &'a Buffer) -> Self {
        let unread = buffer.switches.iter();
        Self { recording, buffer, unread, coming: VecDeque::new(), current: None, latest: buffer.task }
    }

    /// The times must not fall.
    pub fn task_at(&mut self, time_ns: u64) -> Result<Task> {
        while let Some(next) = self.peek()? {
            // The trace's clock lags. So packets at a time when no thread ran belong to the next thread.
            if next.time_ns > time_ns && self.current.or(next.from).is_some() {
                self.current = self.current.or(next.from);
                break;
            }
            self.current = next.to;
            self.latest = next.to.or(next.from).unwrap_or(self.latest);
            self.coming.pop_front();
        }
        Ok(self.current.unwrap_or(self.latest))
    }

    fn peek(&mut self) -> Result<Option<Switch>> {
        while self.coming.is_empty()
            && let Some(run) = self.unread.next()
        {
            let bytes = read_range(&self.recording.file, run.clone())?;
            let mut rest = Bytes(&bytes);
            let records = std::iter::from_fn(|| rest.take(Head::parse(rest.0)?.size as u64));
            let switches = records.filter_map(|record| (self.recording.parse_switch)(record.0));
            self.coming.extend(switches.filter(|switch| Some(switch.cpu) == self.buffer.cpu));
        }
        Ok(self.coming.front().copied())
    }
}
