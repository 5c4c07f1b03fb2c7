//! The open file, for one round of writes.

use super::memory_file::MemoryFile;
use crate::base::os::file::File;
use crate::base::os::{Errno, Result, process, signal};

pub enum Sink<'a> {
    /// With the limit on its size: writing past `RLIMIT_FSIZE` would send the host a fatal signal.
    File(&'a File, u64),
    Memory(&'a MemoryFile),
}

impl<'a> Sink<'a> {
    pub fn new(file: &'a File) -> Self {
        Self::File(file, process::limit(libc::RLIMIT_FSIZE))
    }

    pub fn write_at(&self, bytes: &[u8], offset: u64) -> Result<()> {
        let outcome = match *self {
            Self::Memory(memory) => return memory.write_at(bytes, offset),
            Self::File(_, limit) if offset + bytes.len() as u64 > limit => return Err(Errno(libc::EFBIG)),
            Self::File(file, _) => file.write_all_at(bytes, offset),
        };
        if outcome == Err(Errno(libc::EFBIG)) {
            // The limit has just been lowered. Every signal is blocked, so there is time to take it back.
            signal::take_pending(libc::SIGXFSZ);
        }
        outcome
    }

    /// Writes past the end of a file of `length` bytes. A write that fails halfway is cut off again.
    pub fn extend(&self, bytes: &[u8], offset: u64, length: u64) -> Result<()> {
        self.write_at(bytes, offset).inspect_err(|_| {
            if let Self::File(file, _) = self {
                let _ = file.truncate(length);
            }
        })
    }
}
