//! A buffer that grows to hold the longest record.

use crate::formats::limits;
use anyhow::Result;
use std::io;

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

    /// Reads until it holds `length` bytes, or `read` gives none.
    pub fn fill(&mut self, length: usize, mut read: impl FnMut(&mut [u8]) -> Result<usize>) -> Result<()> {
        if self.start != 0 && !self.has_ended {
            self.buffer.copy_within(self.start..self.end, 0);
            (self.start, self.end) = (0, self.end - self.start);
        }
        while self.bytes().len() < length && !self.has_ended {
            self.buffer.resize(self.buffer.len().max(self.end + READ_BYTES), 0);
            match read(&mut self.buffer[self.end..]) {
                Err(error) if is_interruption(&error) => {}
                Err(error) => return Err(error),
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

fn is_interruption(error: &anyhow::Error) -> bool {
    error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::Interrupted)
}
