//! Copies a module's `.debug_frame` out of its file, when a walk first meets code that `.eh_frame` does not cover.
//!
//! So nothing is read at the start, and a library that came by `dlopen` is served like any other. Where the helper
//! thread does the reading, callers are guessed until it is done.

use super::elf::Image;
use super::elf_file::{ElfFile, Fingerprint};
use crate::base::cfi::{Bytes, Tables};
use crate::base::fork::reset_in_child;
use crate::base::inflate::inflate;
use crate::base::os::{self, Errno, memory};
use crate::base::text::Path;
use crate::base::try_lock::TryLock;
use crate::sampler::helper_thread::{self, Job, Start};
use core::ffi::CStr;
use core::ops::Range;
use core::ptr::null_mut;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicPtr, AtomicU8, AtomicUsize};

/// This bounds how long one sample can take. It is enough for about 300,000 functions.
const MAX_SECTION_BYTES: u64 = 16 << 20;
/// Copies are never freed, and a library gets a new one at each address where it is loaded.
const MAX_TOTAL_BYTES: usize = 64 << 20;
/// While descriptors or memory are short.
const MAX_ATTEMPTS: u8 = 200;

const SHF_COMPRESSED: u64 = 0x800;
const ELFCOMPRESS_ZLIB: u64 = 1;

/// When a walk needs the section.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    /// It cannot mark a guess, and may be the only one.
    Now,
    /// The helper thread may read it for later walks.
    Soon,
}

/// All that reading needs, since the library may be unloaded meanwhile.
struct Request {
    target: &'static DebugFrame,
    fingerprint: Fingerprint,
    bias: u64,
    code: Range<u64>,
}

/// What the helper thread is asked for. Its lock also keeps samples from reading one file side by side.
struct Loading {
    request: Option<Request>,
    path: Path,
}

static LOADING: TryLock<Loading> = TryLock::new(Loading { request: None, path: Path::new() });
static TOTAL_BYTES: AtomicUsize = AtomicUsize::new(0);
static NO_TABLES: Tables = Tables::EMPTY;

/// Anyone may use it at any time. The first reader of the file sets `tables`, which then never change.
#[derive(Default)]
pub struct DebugFrame {
    tables: AtomicPtr<Tables<'static>>,
    attempts: AtomicU8,
}

impl DebugFrame {
    /// None before `load` has succeeded.
    pub fn get(&self) -> Option<&'static Tables<'static>> {
        // SAFETY: published tables are never changed or freed.
        unsafe { self.tables.load(Acquire).as_ref() }
    }

    /// For the module at `start`, which the caller keeps from being unloaded. Call it with all signals blocked.
    ///
    /// The tables are empty if the file has none, or cannot be read. None means "try again later".
    #[cold]
    pub(super) fn load(
        &'static self,
        start: u64,
        path: &[u8],
        need: Need,
    ) -> Option<&'static Tables<'static>> {
        let Some(image) = Image::at(start) else {
            self.publish(&NO_TABLES);
            return self.get();
        };
        let request =
            Request { target: self, fingerprint: image.fingerprint(), bias: image.bias, code: image.code() };
        if need == Need::Now {
            // The caller's stack may have no room for a path.
            let own_path = Buffer::new(path.len() as u64 + 1).ok()?;
            own_path.0.iter_mut().zip(path).for_each(|(slot, &byte)| *slot = byte);
            request.serve(CStr::from_bytes_until_nul(own_path.0).ok());
        } else if let Some(mut loading) = LOADING.try_lock().filter(|_| self.get().is_none()) {
            loading.path.truncate(0).push(path);
            loading.request = Some(request);
            if !helper_thread::is_safer(false) || helper_thread::start(Job::ReadDebugFrame) == Start::Failed {
                loading.serve();
            }
        }
        self.get()
    }

    /// Returns whether they were the first.
    fn publish(&self, tables: *const Tables<'static>) -> bool {
        self.tables.compare_exchange(null_mut(), tables.cast_mut(), Release, Relaxed).is_ok()
    }
}

/// For the helper thread. None if it should try again.
pub fn read_requested() -> Option<()> {
    LOADING.try_lock().map(|mut loading| loading.serve())
}

impl Loading {
    fn serve(&mut self) {
        self.request.take().into_iter().for_each(|request| request.serve(self.path.as_c_str()));
    }
}

impl Request {
    fn serve(&self, path: Option<&CStr>) {
        let target = self.target;
        match if target.get().is_none() { self.read(path) } else { Ok(()) } {
            Ok(()) | Err(Errno(libc::EAGAIN)) => {}
            Err(Errno(libc::EMFILE | libc::ENFILE | libc::ENOMEM))
                if target.attempts.fetch_add(1, Relaxed) < MAX_ATTEMPTS => {}
            Err(_) => _ = target.publish(&NO_TABLES),
        }
    }

    fn read(&self, path: Option<&CStr>) -> os::Result<()> {
        let file = ElfFile::open(path.ok_or(Errno(libc::ENAMETOOLONG))?, &self.fingerprint)?;
        let copy = copy_section(file, MAX_TOTAL_BYTES.saturating_sub(TOTAL_BYTES.load(Relaxed)))?;
        let home = Buffer::new(size_of::<Tables>() as u64)?;
        let place = home.0.as_mut_ptr().cast::<Tables<'static>>();
        // SAFETY: `home` is a new page. Either both buffers are kept for good, or nobody sees the tables.
        let tables = unsafe {
            let section = core::slice::from_raw_parts(copy.0.as_ptr(), copy.0.len());
            place.write(Tables::of_debug_frame(Bytes(section), self.bias, self.code.clone()));
            place.read()
        };
        if self.target.publish(place) {
            TOTAL_BYTES.fetch_add(copy.0.len(), Relaxed);
            core::mem::forget((copy, home));
        } else {
            // SAFETY: they were not published.
            unsafe { tables.free_own_index() };
        }
        Ok(())
    }
}

fn copy_section(file: ElfFile, room: usize) -> os::Result<Buffer> {
    const UNUSABLE: Errno = Errno(libc::ENOEXEC);
    // Go's tables lose track where its runtime switches stacks, and its frame pointers do not.
    let section = file
        .section(b".debug_frame\0")
        .filter(|_| file.section(b".go.buildinfo\0").is_none())
        .ok_or(UNUSABLE)?;
    let buffer = |length: u64| {
        if length <= MAX_SECTION_BYTES.min(room as u64) { Buffer::new(length) } else { Err(UNUSABLE) }
    };
    let stored = buffer(section.sh_size)?;
    file.read(section.sh_offset, stored.0).ok_or(UNUSABLE)?;
    drop(file);
    if section.sh_flags & SHF_COMPRESSED == 0 {
        return Ok(stored);
    }
    let mut rest = Bytes(stored.0);
    let plain = buffer(zlib_length(&mut rest).ok_or(UNUSABLE)?)?;
    inflate(rest.0, plain.0).map(|()| plain).ok_or(UNUSABLE)
}

/// Takes an `Elf64_Chdr`. None for another method.
fn zlib_length(bytes: &mut Bytes) -> Option<u64> {
    let (method, _reserved) = (bytes.unsigned::<4>()?, bytes.unsigned::<4>()?);
    let (length, _alignment) = (bytes.unsigned::<8>()?, bytes.unsigned::<8>()?);
    (method == ELFCOMPRESS_ZLIB).then_some(length)
}

/// A mapping of ours, which is freed on drop.
struct Buffer(&'static mut [u8]);

impl Buffer {
    fn new(length: u64) -> os::Result<Self> {
        let address = memory::map(length as usize)?;
        // SAFETY: the mapping is new, zeroed and of that length.
        Ok(Self(unsafe { core::slice::from_raw_parts_mut(address as *mut u8, length as usize) }))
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
    unsafe { LOADING.seize() }.request = None;
}
