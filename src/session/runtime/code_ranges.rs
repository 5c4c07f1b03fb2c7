//! Adds and removes the named ranges of code that `sampler::runtime::jit::ranges` reads.

use crate::error::Error;
use crate::sampler::names::MAX_STRING_BYTES;
use crate::sampler::runtime::jit::ranges::{self, CodeRange, FIRST, Head, LEVELS, Link};
use std::alloc::{self, Layout};
use std::cell::UnsafeCell;
use std::ptr::NonNull;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Mutex, MutexGuard, PoisonError, TryLockError};

/// Even with five levels of page tables. Words above it mean other things in a trace.
const ADDRESS_END: u64 = 1 << 56;

const _: () = assert!(MAX_STRING_BYTES <= u16::MAX as usize);

/// A range that is out of the list. Dropping it frees it.
struct Unlisted(CodeRange);

// SAFETY: it is plain memory from the global allocator.
unsafe impl Send for Unlisted {}

struct Writer {
    /// Ranges that a handler may still be reading: those that have seen no turn of the phase, and one.
    retired: [Vec<Unlisted>; 2],
    random: u64,
}

/// The cell is for a forked child, which may have to replace the lock.
struct Lock(UnsafeCell<Mutex<Writer>>);

// SAFETY: the cell is written only while the process has one thread.
unsafe impl Sync for Lock {}

static WRITER: Lock = Lock(UnsafeCell::new(Mutex::new(Writer::NEW)));
static HAS_FORK_HANDLER: AtomicBool = AtomicBool::new(false);

fn layout(levels: u16, name_bytes: u16) -> Layout {
    let size = size_of::<Head>() + usize::from(levels) * size_of::<Link>() + usize::from(name_bytes);
    Layout::from_size_align(size, align_of::<Head>()).expect("the size is small")
}

impl Unlisted {
    fn new(start: u64, end: u64, levels: u16, name: &[u8]) -> Option<Self> {
        let name_bytes = name.len().min(MAX_STRING_BYTES) as u16;
        // SAFETY: the memory has room for the head, the links and the name. A link of zeros is null.
        unsafe {
            let head = NonNull::new(alloc::alloc_zeroed(layout(levels, name_bytes)))?.cast::<Head>();
            head.write(Head { start, end, sampled_as: AtomicU32::new(0), levels, name_bytes });
            let text = head.add(1).cast::<Link>().add(levels.into()).cast::<u8>();
            text.as_ptr().copy_from_nonoverlapping(name.as_ptr(), name_bytes.into());
            Some(Self(CodeRange(head)))
        }
    }
}

impl Drop for Unlisted {
    fn drop(&mut self) {
        let &Head { levels, name_bytes, .. } = self.0.head();
        // SAFETY: `new` allocated it so, and no reader can reach it any more.
        unsafe { alloc::dealloc(self.0.0.as_ptr().cast(), layout(levels, name_bytes)) };
    }
}

impl Writer {
    const NEW: Self = Self { retired: [Vec::new(), Vec::new()], random: 1 };

    fn lock() -> Result<MutexGuard<'static, Self>, Error> {
        // Two threads may both install it, which does no harm. A `Once` could be caught by a fork.
        if !HAS_FORK_HANDLER.load(Acquire) {
            // SAFETY: the library is never unloaded.
            if unsafe { libc::pthread_atfork(None, None, Some(in_child)) } != 0 {
                return Err(out_of_memory());
            }
            HAS_FORK_HANDLER.store(true, Release);
        }
        // SAFETY: nothing writes the cell while another thread exists.
        Ok(unsafe { &*WRITER.0.get() }.lock().unwrap_or_else(PoisonError::into_inner))
    }

    fn random_levels(&mut self) -> u16 {
        self.random = self.random.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (1 + self.random.leading_zeros() as u16 / 2).min(LEVELS as u16)
    }

    /// `links` are those that `search` gave with the range.
    fn retire(&mut self, range: CodeRange, links: &[&Link; LEVELS]) {
        for (link, own) in links.iter().zip(range.links()).rev() {
            // A fork may have left it out of its upper levels.
            if CodeRange::at(link) == Some(range) {
                link.store(own.load(Relaxed), SeqCst);
            }
        }
        // Without memory for the list, it is never freed.
        if self.retired[0].try_reserve(1).is_ok() {
            self.retired[0].push(Unlisted(range));
        }
    }

    fn free_what_nobody_reads(&mut self) {
        for _ in 0..self.retired.len() {
            if self.retired.iter().any(|ranges| !ranges.is_empty()) && ranges::turn_phase() {
                self.retired[1].clear();
                self.retired.reverse();
            }
        }
    }
}

/// No lock is held across a fork. The list is whole at every moment, so the child loses only the ranges
/// that were waiting to be freed.
extern "C" fn in_child() {
    // SAFETY: this is the child's only thread. Whoever held the lock did not come along.
    unsafe {
        if matches!((*WRITER.0.get()).try_lock(), Err(TryLockError::WouldBlock)) {
            WRITER.0.get().write(Mutex::new(Writer::NEW));
        }
    }
}

/// The first range that ends after `address`, and the links that lead past that address.
fn search<'a>(address: u64) -> (Option<CodeRange>, [&'a Link; LEVELS]) {
    let mut links = FIRST.each_ref();
    (ranges::search(address, |level, link| links[level] = link).0, links)
}

fn out_of_memory() -> Error {
    Error::new(libc::ENOMEM, "cannot name a range of code: out of memory")
}

/// Older ranges that overlap it are removed.
pub fn add(start: u64, size: u64, name: &[u8]) -> Result<(), Error> {
    let Some(end) = start.checked_add(size).filter(|&end| size != 0 && end <= ADDRESS_END) else {
        return Err(Error::invalid(format!(
            "{size} bytes at {start:#x} are not a range of code; give its first address and a size above 0"
        )));
    };
    if name.trim_ascii().is_empty() {
        return Err(Error::invalid("the name of a range of code is empty; give its function's name"));
    }
    let mut writer = Writer::lock()?;
    let new = Unlisted::new(start, end, writer.random_levels(), name).ok_or_else(out_of_memory)?;
    let (_, links) = search(start);
    while let Some(old) = CodeRange::at(links[0]).filter(|old| old.head().start < end) {
        writer.retire(old, &links);
    }
    let range = std::mem::ManuallyDrop::new(new).0;
    links.iter().zip(range.links()).for_each(|(link, own)| own.store(link.load(Relaxed), Relaxed));
    links.iter().take(range.links().len()).for_each(|link| link.store(range.0.as_ptr(), SeqCst));
    writer.free_what_nobody_reads();
    Ok(())
}

pub fn remove(start: u64) -> Result<(), Error> {
    let mut writer = Writer::lock()?;
    let (next, links) = search(start);
    let range = next.filter(|range| range.head().start == start).ok_or_else(|| {
        Error::new(
            libc::ENOENT,
            format!(
                "no named range of code starts at {start:#x}; it was never added, or is removed or replaced"
            ),
        )
    })?;
    writer.retire(range, &links);
    writer.free_what_nobody_reads();
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::sampler::names::NameId;
    use std::collections::BTreeMap;

    /// No code is this high, so other tests' stacks are left alone.
    const BASE: u64 = 1 << 55;

    fn name_at(address: u64) -> Option<String> {
        let mut frames = [address, address + 1];
        ranges::name_frames(&mut frames);
        let [leaf, caller] = frames.map(NameId::of_frame);
        assert_eq!(leaf, caller);
        Some(String::from_utf8_lossy(leaf?.get().unwrap().function.bytes()).into())
    }

    #[test]
    fn agrees_with_a_plain_map() {
        let (mut model, mut state) = (BTreeMap::<u64, (u64, String)>::new(), 7_u64);
        let mut below = |limit: u64| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
            (state >> 33) % limit
        };
        for round in 0..20_000 {
            let (start, size) = (BASE + below(3000), 1 + below(if round % 100 == 0 { 200 } else { 8 }));
            if below(3) == 0 {
                assert_eq!(remove(start).is_ok(), model.remove(&start).is_some());
            } else {
                add(start, size, format!("f{round}").as_bytes()).unwrap();
                model.retain(|&other, (end, _)| *end <= start || start + size <= other);
                model.insert(start, (start + size, format!("f{round}")));
            }
            let address = BASE + below(3000);
            let expected = model.range(..=address).next_back().filter(|(_, (end, _))| address < *end);
            assert_eq!(name_at(address), expected.map(|(_, (_, name))| name.clone()));
        }
        model.keys().for_each(|&start| remove(start).unwrap());
    }
}
