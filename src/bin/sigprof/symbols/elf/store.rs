//! Owns the files and buffers that parsed data points into.

use super::Elf;
use anyhow::{Context, Result, ensure};
use memmap2::Mmap;
use std::fs::{self, File};
use std::io::Read;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;
use typed_arena::Arena;

#[derive(Default)]
pub struct Store {
    files: Arena<Mmap>,
    buffers: Arena<Vec<u8>>,
}

impl Store {
    pub fn keep(&self, bytes: Vec<u8>) -> &[u8] {
        self.buffers.alloc(bytes)
    }

    pub fn open(&self, path: &Path) -> Result<Elf<'_>> {
        Elf::parse(path, self.map(path, object::elf::ELFMAG)?.context("it is not an ELF file")?)
    }

    /// None if the file does not begin with `magic`.
    /// The path may name anything. Merely opening a device can act on it, so that is never done.
    pub fn map(&self, path: &Path, magic: [u8; 4]) -> Result<Option<&[u8]>> {
        ensure!(fs::metadata(path)?.is_file(), "it is not a regular file");
        let mut file =
            File::options().read(true).custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY).open(path)?;
        let (status, mut start) = (file.metadata()?, [0; 4]);
        // Files in /proc have no length, and reading some of them takes data from another reader.
        let is_readable = status.is_file() && status.len() >= 4 && file.read_exact(&mut start).is_ok();
        if !is_readable || start != magic {
            return Ok(None);
        }
        // SAFETY: the file must not change while we read it. Linkers and package managers replace
        // a binary and do not write into it, which the loader relies on too.
        Ok(Some(self.files.alloc(unsafe { Mmap::map(&file) }?)))
    }
}
