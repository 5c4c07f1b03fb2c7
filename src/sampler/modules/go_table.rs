//! Finds the table of a module that holds Go, when a walk first meets code that `.eh_frame` does not cover.
//!
//! That takes a search of its variables, so only a module that shows a sign of Go is searched. An external linker
//! may leave no sign in memory, or put much of C's data first. Then the file's sections say where to look.

use super::contention;
use super::debug_frame::DebugFrame;
use super::elf::Image;
use crate::base::go::{self, Table, TablePlace};
use crate::base::os::memory::Reader;
use crate::base::try_lock::TryLock;
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};

const UNKNOWN: u64 = 0;
const NEEDS_FILE: u64 = 1;
const ABSENT: u64 = 2;

/// Each is of a page at most. This bounds how long one sample can take.
const MAX_READS: u32 = 1024;
const BUILD_INFO_MAGIC: [u8; 14] = *b"\xff Go buildinf:";
const GO_BUILD_ID: u64 = 4;

static SEARCHING: TryLock<()> = TryLock::new(());

/// Anyone may use it at any time. It is written under `SEARCHING`, `header` last.
#[derive(Default)]
pub struct GoTable {
    header: AtomicU64,
    length: AtomicU64,
    text: AtomicU64,
}

impl GoTable {
    /// None unless `look_for` has found it. The caller keeps the module from being unloaded.
    pub(super) fn get(&self) -> Option<Table<'static>> {
        let header = Some(self.header.load(Acquire)).filter(|&header| header > ABSENT)?;
        // SAFETY: `search` found these bytes in a readable segment of the module.
        let bytes =
            unsafe { core::slice::from_raw_parts(header as *const u8, self.length.load(Relaxed) as usize) };
        Table::new(bytes, self.text.load(Relaxed))
    }

    /// For the module at `start`, which the caller keeps from being unloaded. Call it with all signals blocked.
    ///
    /// None means "try again later", from `read_file` too.
    pub(super) fn look_for<'a>(
        &self,
        start: u64,
        read_file: impl FnOnce() -> Option<&'a DebugFrame>,
    ) -> Option<()> {
        if self.header.load(Acquire) == UNKNOWN {
            self.advance(UNKNOWN, || self.search(start, None).unwrap_or(NEEDS_FILE))?;
        }
        if self.header.load(Acquire) == NEEDS_FILE {
            let variables = read_file()?.go_variables();
            self.advance(NEEDS_FILE, || {
                variables.and_then(|_| self.search(start, variables)).unwrap_or(ABSENT)
            })?;
        }
        Some(())
    }

    fn advance(&self, from: u64, next: impl FnOnce() -> u64) -> Option<()> {
        let _searching = contention::try_lock(&SEARCHING)?;
        if self.header.load(Relaxed) == from {
            self.header.store(next(), Release);
        }
        Some(())
    }

    /// `variables` is where the file says that Go's begin.
    #[cold]
    #[inline(never)]
    fn search(&self, start: u64, variables: Option<u64>) -> Option<u64> {
        // The kernel does the copying, because a host may protect its own variables.
        let (image, mut reader, mut reads) = (Image::at(start)?, Reader::new(), 0);
        (variables.is_some() || shows_go(&image, &mut reader)).then_some(())?;
        let range = image.range();
        let mut read = |address: u64, words: &mut [[u8; 8]]| {
            range.contains(&address) && reads < MAX_READS && {
                reads += 1;
                reader.copy(address, words.as_flattened_mut())
            }
        };
        let TablePlace { header, text, .. } = image
            .variables()
            .find_map(|data| go::find_table(data.start.max(variables.unwrap_or(0))..data.end, &mut read))?;
        self.length.store(image.bytes_from(header)?.0.len() as u64, Relaxed);
        self.text.store(text, Relaxed);
        Some(header)
    }
}

/// Go's own linker begins the variables with the build information. The note is there unless the build id is empty.
fn shows_go(image: &Image, reader: &mut Reader) -> bool {
    let mut magic = [0; BUILD_INFO_MAGIC.len()];
    image.note(b"Go\0\0", GO_BUILD_ID).is_some()
        || image.variables().any(|data| reader.copy(data.start, &mut magic) && magic == BUILD_INFO_MAGIC)
}

/// # Safety
/// The caller is a new child's only thread.
pub(super) unsafe fn unlock_in_child() {
    // SAFETY: the caller's promise.
    drop(unsafe { SEARCHING.seize() });
}
