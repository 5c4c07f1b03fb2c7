//! Puts the records of several rings in time order.

use anyhow::Result;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Records of the same time stay in the order in which they came.
#[derive(Default)]
pub struct Queue {
    /// The time, the serial number and the bytes of each.
    waiting: BinaryHeap<Reverse<(u64, u64, Vec<u8>)>>,
    pushed: u64,
    bytes: usize,
}

impl Queue {
    pub fn push(&mut self, time_ns: u64, record: &[u8]) {
        self.waiting.push(Reverse((time_ns, self.pushed, record.to_vec())));
        (self.pushed, self.bytes) = (self.pushed + 1, self.bytes + record.len());
    }

    /// Of the records that wait.
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    /// The earliest.
    pub fn pop(&mut self) -> Option<Vec<u8>> {
        let Reverse((.., record)) = self.waiting.pop()?;
        self.bytes -= record.len();
        Some(record)
    }

    /// Hands over the records of that time or earlier.
    pub fn drain_until(&mut self, time_ns: u64, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        while self.waiting.peek().is_some_and(|Reverse((earliest, ..))| *earliest <= time_ns) {
            take(&self.pop().unwrap_or_default())?;
        }
        Ok(())
    }
}
