//! The open file, for one round of writes.

use crate::sampler::os::file::File;
use crate::sampler::os::{Errno, Result, process, signal};

pub struct Sink<'a> {
    file: &'a File,
    /// Writing past `RLIMIT_FSIZE` would send the host a fatal signal.
    size_limit: u64,
}

impl<'a> Sink<'a> {
    pub fn new(file: &'a File) -> Self {
        Self { file, size_limit: process::limit(libc::RLIMIT_FSIZE) }
    }

    pub fn write_at(&self, bytes: &[u8], offset: u64) -> Result<()> {
        if offset + bytes.len() as u64 > self.size_limit {
            return Err(Errno(libc::EFBIG));
        }
        let outcome = self.file.write_all_at(bytes, offset);
        if outcome == Err(Errno(libc::EFBIG)) {
            // The limit has just been lowered. Every signal is blocked, so there is time to take it back.
            signal::take_pending(libc::SIGXFSZ);
        }
        outcome
    }

    /// Writes past the end of a file of `length` bytes. A write that fails halfway is cut off again.
    pub fn extend(&self, bytes: &[u8], offset: u64, length: u64) -> Result<()> {
        self.write_at(bytes, offset).inspect_err(|_| _ = self.file.truncate(length))
    }
}
