//! Checked reads, a block at a time. The collector may move a chunk while its thread is in native code,
//! so nothing that is found in one can be trusted.

use crate::base::os::memory::Reader;
use crate::sampler::runtime::java::code::Blob;
use core::ops::Range;

const BLOCK_BYTES: usize = 512;
const BLOCKS: usize = 8;

pub struct Memory {
    reader: Reader,
    is_direct: bool,
    /// These two need no system call either.
    steady: Range<u64>,
    pub blob: Option<Blob>,
    /// Each block's address over its size, plus one.
    numbers: [u64; BLOCKS],
    blocks: [[u8; BLOCK_BYTES]; BLOCKS],
}

impl Memory {
    pub fn new() -> Self {
        Self {
            reader: Reader::new(),
            is_direct: false,
            steady: 0..0,
            blob: None,
            numbers: [0; BLOCKS],
            blocks: [[0; BLOCK_BYTES]; BLOCKS],
        }
    }

    /// # Safety
    /// That memory stays for as long as `self` does.
    pub unsafe fn trust(&mut self, addresses: Range<u64>) {
        self.steady = addresses;
    }

    /// With `is_direct`, it makes no system calls meanwhile.
    ///
    /// # Safety
    /// If so, all that `work` reads is there.
    pub unsafe fn reading<T>(&mut self, is_direct: bool, work: impl FnOnce(&mut Self) -> T) -> T {
        self.is_direct = is_direct;
        let result = work(self);
        self.is_direct = false;
        result
    }

    /// The value must be aligned.
    pub fn bytes<const N: usize>(&mut self, address: u64) -> Option<[u8; N]> {
        if self.is_direct
            || self.steady.start <= address && address.saturating_add(N as u64) <= self.steady.end
        {
            // SAFETY: the promise of the caller of `reading` or of `trust`.
            return Some(unsafe { (address as *const [u8; N]).read() });
        }
        if let Some(bytes) = self.blob.and_then(|blob| blob.bytes(address)) {
            return Some(bytes);
        }
        let (number, place) = (address / BLOCK_BYTES as u64, address as usize % BLOCK_BYTES);
        let slot = number as usize % BLOCKS;
        let (held, block) = (self.numbers.get_mut(slot)?, self.blocks.get_mut(slot)?);
        if *held != number + 1 {
            *held = 0;
            self.reader.copy(address - place as u64, block).then_some(())?;
            *held = number + 1;
        }
        block.get(place..)?.first_chunk().copied()
    }

    pub fn word(&mut self, object: u64, offset: u64) -> Option<u64> {
        self.bytes(object.wrapping_add(offset)).map(u64::from_ne_bytes)
    }

    pub fn int(&mut self, object: u64, offset: u64) -> Option<u64> {
        self.bytes(object.wrapping_add(offset)).map(u32::from_ne_bytes).map(u64::from)
    }
}
