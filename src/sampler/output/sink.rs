//! The open file, for one round of writes.

use crate::sampler::os::file::File;
use crate::sampler::os::{Errno, Result, process};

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
        self.file.write_all_at(bytes, offset)
    }

    /// Writes past the end of a file of `length` bytes. A write that fails halfway is cut off again.
    pub fn extend(&self, bytes: &[u8], offset: u64, length: u64) -> Result<()> {
        self.write_at(bytes, offset).inspect_err(|_| _ = self.file.truncate(length))
    }
}
