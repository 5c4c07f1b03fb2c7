//! Finds the table of a module that holds Go, when a walk first meets code that `.eh_frame` does not cover.

use super::elf::Image;
use crate::base::go::{self, Table, TablePlace};
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

const UNKNOWN: u64 = 0;
const ABSENT: u64 = 1;

/// Anyone may use it at any time. Threads that search at once store the same values, `header` last.
#[derive(Default)]
pub struct GoTable {
    header: AtomicU64,
    length: AtomicU64,
    text: AtomicU64,
}

impl GoTable {
    /// For the module at `start`, which the caller keeps from being unloaded.
    pub(super) fn get(&self, start: u64) -> Option<Table<'static>> {
        if self.header.load(Acquire) == UNKNOWN {
            self.header.store(self.search(start).unwrap_or(ABSENT), Release);
        }
        let header = Some(self.header.load(Acquire)).filter(|&header| header > ABSENT)?;
        // SAFETY: `search` found these bytes in a readable segment of the module.
        let bytes =
            unsafe { core::slice::from_raw_parts(header as *const u8, self.length.load(Relaxed) as usize) };
        Table::new(bytes, self.text.load(Relaxed))
    }

    #[cold]
    fn search(&self, start: u64) -> Option<u64> {
        let image = Image::at(start)?;
        let TablePlace { header, text, .. } = image
            .variables()
            .find_map(|data| go::find_table(data, |at, words| image.copy(at, words.as_flattened_mut())))?;
        self.length.store(image.bytes_from(header)?.0.len() as u64, Relaxed);
        self.text.store(text, Relaxed);
        Some(header)
    }
}
