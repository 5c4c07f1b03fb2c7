//! The sections of a module's file, which the loader does not map.
//!
//! The file is read and never mapped, so one that is cut short meanwhile cannot cause a fault.

use crate::base::os::file::File;
use crate::base::os::{self, Errno};
use core::ffi::CStr;
use libc::{Elf64_Ehdr, Elf64_Shdr};

/// The host's `dup2` and `close` wait while it is open, so keep it briefly.
pub struct ElfFile {
    file: File,
    header: Elf64_Ehdr,
}

impl ElfFile {
    pub fn open(path: &CStr) -> os::Result<Self> {
        let file = File::open(path, libc::O_RDONLY)?;
        Ok(Self { header: file.read_value(0).ok_or(Errno(libc::ENOEXEC))?, file })
    }

    /// Fills all of `buffer`.
    pub fn read(&self, offset: u64, buffer: &mut [u8]) -> Option<()> {
        (self.file.read_at(buffer, offset) == Ok(buffer.len())).then_some(())
    }

    pub fn has_at(&self, offset: u64, expected: &[u8]) -> bool {
        const PIECE: usize = 512;
        let mut buffer = [0; PIECE];
        expected.chunks(PIECE).enumerate().all(|(index, piece)| {
            let offset = offset.wrapping_add((index * PIECE) as u64);
            buffer
                .get_mut(..piece.len())
                .is_some_and(|found| self.read(offset, found).is_some() && found == piece)
        })
    }

    /// `name` ends with its NUL.
    pub fn section(&self, name: &[u8]) -> Option<Elf64_Shdr> {
        let section = |index: u16| {
            let offset = u64::from(index) * size_of::<Elf64_Shdr>() as u64;
            self.file.read_value::<Elf64_Shdr>(self.header.e_shoff.wrapping_add(offset))
        };
        let names = section(self.header.e_shstrndx)?.sh_offset;
        (0..self.header.e_shnum)
            .map_while(section)
            .find(|section| self.has_at(names.wrapping_add(section.sh_name.into()), name))
    }
}
