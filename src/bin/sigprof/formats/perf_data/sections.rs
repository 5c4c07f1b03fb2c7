//! The parts of a file that its header points at. A stream gives only those that it is passing.

use crate::formats::limits::RECORD_BYTES;
use crate::perf::Bytes;
use std::fs::File;
use std::os::unix::fs::FileExt;

#[derive(Clone, Copy)]
pub struct Section {
    pub offset: u64,
    pub size: u64,
}

impl Section {
    pub const BYTES: u64 = 16;

    pub fn parse(bytes: &mut Bytes) -> Option<Self> {
        Some(Self { offset: bytes.u64()?, size: bytes.u64()? })
    }
}

pub enum Sections<'a> {
    File(&'a File),
    Window { offset: u64, bytes: &'a [u8] },
}

impl Sections<'_> {
    /// None if it is out of reach, or too large.
    pub fn get(&self, section: Section) -> Option<Vec<u8>> {
        let size = usize::try_from(section.size).ok().filter(|&size| size <= RECORD_BYTES)?;
        match *self {
            _ if size == 0 => Some(Vec::new()),
            Self::File(file) => {
                let mut bytes = vec![0; size];
                file.read_exact_at(&mut bytes, section.offset).ok().map(|()| bytes)
            }
            Self::Window { offset, bytes } => {
                let start = usize::try_from(section.offset.checked_sub(offset)?).ok()?;
                Some(bytes.get(start..)?.get(..size)?.to_vec())
            }
        }
    }
}
