//! A buffer that grows to hold the longest record.

use crate::formats::limits;
use anyhow::Result;
use std::io::{ErrorKind, Read};

const READ_BYTES: usize = 1 << 16;

#[derive(Default)]
pub struct Window {
    buffer: Vec<u8>,
    start: usize,
    end: usize,
    bytes_read: u64,
    /// A file that is still being written must not go on after it has ended.
    has_ended: bool,
}

impl Window {
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.buffer[self.start..self.end]
    }

    #[inline]
    pub fn take(&mut self, length: usize) -> &[u8] {
        self.start += length;
        &self.buffer[self.start - length..self.start]
    }

    pub fn position(&self) -> u64 {
        self.bytes_read - self.bytes().len() as u64
    }

    /// Reads until it holds `length` bytes, or the reader has ended.
    pub fn fill(&mut self, length: usize, reader: &mut dyn Read) -> Result<()> {
        if self.start != 0 && !self.has_ended {
            self.buffer.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
        }
        while self.bytes().len() < length && !self.has_ended {
            self.buffer.resize(self.buffer.len().max(self.end + READ_BYTES), 0);
            match reader.read(&mut self.buffer[self.end..]) {
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) => return Err(error.into()),
                Ok(count) => {
                    (self.end, self.has_ended) = (self.end + count, count == 0);
                    self.bytes_read += count as u64;
                    limits::check_file(self.bytes_read)?;
                }
            }
        }
        Ok(())
    }
}
