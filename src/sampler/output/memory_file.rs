//! A profile that is kept in memory. It has no descriptor, so the host cannot close it.

use crate::base::os::{Errno, Result, memory};
use core::cell::Cell;

/// Only the pages that are used take memory.
const CAPACITY: usize = 256 << 20;

/// Only the holder of its destination's lock touches it.
pub struct MemoryFile {
    address: usize,
    length: Cell<usize>,
}

impl MemoryFile {
    pub fn new() -> Result<Self> {
        Ok(Self { address: memory::map(CAPACITY)?, length: Cell::new(0) })
    }

    pub fn bytes(&mut self) -> &[u8] {
        // SAFETY: that much of the mapping is in use, and nothing writes while it is borrowed.
        unsafe { core::slice::from_raw_parts(self.address as *const u8, self.length.get()) }
    }

    pub(super) fn write_at(&self, bytes: &[u8], offset: u64) -> Result<()> {
        let end = (offset as usize).checked_add(bytes.len()).filter(|&end| end <= CAPACITY);
        self.length.set(self.length.get().max(end.ok_or(Errno(libc::EFBIG))?));
        // SAFETY: the place is within the mapping, and `bytes` cannot borrow from that.
        unsafe {
            (self.address as *mut u8)
                .add(offset as usize)
                .copy_from_nonoverlapping(bytes.as_ptr(), bytes.len())
        };
        Ok(())
    }
}

impl Drop for MemoryFile {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours alone.
        unsafe { memory::unmap(self.address, CAPACITY) }
    }
}
