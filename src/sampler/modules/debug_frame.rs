//! Copies a module's `.debug_frame` out of its file, when a walk first meets code that `.eh_frame` does not cover.
//!
//! So a host with no such code pays nothing, and a library that came by `dlopen` is served like any other.

use super::elf::Image;
use super::elf_file::ElfFile;
use crate::base::cfi::{Bytes, Tables};
use crate::base::fork::reset_in_child;
use crate::base::inflate::inflate;
use crate::base::os::{Errno, memory};
use crate::base::text::Path;
use crate::base::try_lock::TryLock;
use core::cell::UnsafeCell;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::{Acquire, Release};

/// This bounds how long one sample can take. It is enough for about 300,000 functions.
const MAX_SECTION_BYTES: u64 = 16 << 20;
/// Copies are never freed, and a library gets a new one at each address where it is loaded.
const MAX_TOTAL_BYTES: usize = 64 << 20;

const SHF_COMPRESSED: u64 = 0x800;
const ELFCOMPRESS_ZLIB: u64 = 1;

struct Loading {
    path: Path,
    total_bytes: usize,
}

static LOADING: TryLock<Loading> = TryLock::new(Loading { path: Path::new(), total_bytes: 0 });

/// Anyone may use it at any time. `tables` is written under `LOADING`, before `is_loaded` publishes it.
#[derive(Default)]
pub struct DebugFrame {
    is_loaded: AtomicBool,
    tables: UnsafeCell<Tables<'static>>,
}

// SAFETY: one thread writes the tables, and nobody reads them before they are published.
unsafe impl Sync for DebugFrame {}

impl DebugFrame {
    /// None before `load` has succeeded.
    pub fn get(&self) -> Option<&Tables<'static>> {
        // SAFETY: published tables never change.
        self.is_loaded.load(Acquire).then(|| unsafe { &*self.tables.get() })
    }

    /// For the module at `start`, which the caller keeps from being unloaded. Call it with all signals blocked.
    ///
    /// The tables are empty if the file has none, or cannot be read. None means "try again later".
    #[cold]
    pub(super) fn load(&self, start: u64, path: &[u8]) -> Option<&Tables<'static>> {
        let mut loading = LOADING.try_lock()?;
        if let Some(tables) = self.get() {
            return Some(tables);
        }
        let Loading { path: path_buffer, total_bytes } = &mut *loading;
        let mut tables = Tables::default();
        if let (Some(image), Some(path)) = (Image::at(start), path_buffer.truncate(0).push(path).as_c_str()) {
            let file = match image.open_file(path) {
                Err(Errno(libc::EAGAIN)) => return None,
                outcome => outcome.ok(),
            };
            if let Some(copy) = file.and_then(|file| copy_section(file, MAX_TOTAL_BYTES - *total_bytes)) {
                *total_bytes += copy.0.len();
                tables = Tables::of_debug_frame(Bytes(copy.leak()), image.bias, image.code());
            }
        }
        // SAFETY: we hold `LOADING`, and the tables are not published yet.
        unsafe { *self.tables.get() = tables };
        self.is_loaded.store(true, Release);
        self.get()
    }
}

fn copy_section(file: ElfFile, room: usize) -> Option<Buffer> {
    let section = file.section(b".debug_frame\0")?;
    // Go's tables lose track where its runtime switches stacks, and its frame pointers do not.
    if file.section(b".go.buildinfo\0").is_some() {
        return None;
    }
    let buffer = |length: u64| Buffer::new((length <= MAX_SECTION_BYTES.min(room as u64)).then_some(length)?);
    let stored = buffer(section.sh_size)?;
    file.read(section.sh_offset, stored.0)?;
    drop(file);
    if section.sh_flags & SHF_COMPRESSED == 0 {
        return Some(stored);
    }
    // An `Elf64_Chdr` comes first.
    let mut rest = Bytes(stored.0);
    let (method, _reserved) = (rest.unsigned::<4>()?, rest.unsigned::<4>()?);
    let (length, _alignment) = (rest.unsigned::<8>()?, rest.unsigned::<8>()?);
    let plain = buffer((method == ELFCOMPRESS_ZLIB).then_some(length)?)?;
    inflate(rest.0, plain.0).map(|()| plain)
}

/// A mapping of ours, which is freed on drop.
struct Buffer(&'static mut [u8]);

impl Buffer {
    fn new(length: u64) -> Option<Self> {
        let address = memory::map(length as usize).ok()?;
        // SAFETY: the mapping is new, zeroed and of that length.
        Some(Self(unsafe { core::slice::from_raw_parts_mut(address as *mut u8, length as usize) }))
    }

    fn leak(self) -> &'static mut [u8] {
        core::mem::take(&mut core::mem::ManuallyDrop::new(self).0)
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        let bytes = core::mem::take(&mut self.0);
        // SAFETY: it came from `map`, and every borrow of the buffer has ended.
        unsafe { memory::unmap(bytes.as_ptr() as usize, bytes.len()) };
    }
}

reset_in_child! {
    // SAFETY: no other thread is left. Half-loaded tables were not published.
    drop(unsafe { LOADING.seize() });
}
