//! The ranges of code that the host has named, as a handler reads them.
//!
//! They form a skip list, sorted by address and without overlaps. One writer at a time changes it, a link
//! at a time, so it is whole at every moment. A range that is taken out is freed only after both counts of
//! readers have been seen at zero. The writer is `session::runtime::code_ranges`.

use crate::base::fork::reset_in_child;
use crate::sampler::names::{self, NameId};
use core::ptr::{NonNull, null_mut};
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use core::sync::atomic::{AtomicPtr, AtomicU32, AtomicUsize};

/// Each has a quarter of the ranges of the one below it.
pub const LEVELS: usize = 12;

pub type Link = AtomicPtr<Head>;

/// In memory, its links follow it, and then its name.
#[repr(C)]
pub struct Head {
    pub start: u64,
    pub end: u64,
    /// The index of its name plus one, from its first sample on. So other ranges leave nothing behind.
    pub sampled_as: AtomicU32,
    pub levels: u16,
    pub name_bytes: u16,
}

/// Whoever has one keeps it from being freed, as a reader or as the writer.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct CodeRange(pub NonNull<Head>);

pub static FIRST: [Link; LEVELS] = [const { Link::new(null_mut()) }; LEVELS];
static READERS: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];
/// Which count new readers join.
static PHASE: AtomicUsize = AtomicUsize::new(0);

impl CodeRange {
    pub fn at(link: &Link) -> Option<Self> {
        NonNull::new(link.load(SeqCst)).map(Self)
    }

    pub fn head<'a>(self) -> &'a Head {
        // SAFETY: it is not freed meanwhile, and only atomics in it change.
        unsafe { self.0.as_ref() }
    }

    pub fn links<'a>(self) -> &'a [Link] {
        // SAFETY: as for the head, which they follow.
        unsafe { core::slice::from_raw_parts(self.0.as_ptr().add(1).cast(), self.head().levels.into()) }
    }

    fn frame(self) -> Option<u64> {
        let Head { sampled_as, levels, name_bytes, .. } = self.head();
        let known = (sampled_as.load(Acquire) as usize).checked_sub(1).and_then(NameId::from_index);
        let id = known.or_else(|| {
            // SAFETY: as for the links, which it follows.
            let name = unsafe {
                let start = self.0.as_ptr().add(1).cast::<Link>().add((*levels).into());
                core::slice::from_raw_parts(start.cast(), (*name_bytes).into())
            };
            names::of_function(name).inspect(|id| sampled_as.store(id.index() as u32 + 1, Release))
        });
        id.map(NameId::frame)
    }
}

/// Returns the first range that ends after `address`, and where the one before that ends.
/// `visit` gets the link that leads past `address` at each level.
#[inline]
pub fn search<'a>(address: u64, mut visit: impl FnMut(usize, &'a Link)) -> (Option<CodeRange>, u64) {
    let (mut links, mut next, mut previous_end) = (&FIRST[..], None, 0);
    for level in (0..LEVELS).rev() {
        while let Some(link) = links.get(level) {
            next = CodeRange::at(link);
            let Some(range) = next.filter(|range| range.head().end <= address) else {
                visit(level, link);
                break;
            };
            (links, previous_end) = (range.links(), range.head().end);
        }
    }
    (next, previous_end)
}

#[inline]
fn is_empty() -> bool {
    FIRST[0].load(Relaxed).is_null()
}

fn reading<T>(read: impl FnOnce() -> T) -> T {
    let readers = &READERS[PHASE.load(Relaxed) % 2];
    readers.fetch_add(1, SeqCst);
    let result = read();
    readers.fetch_sub(1, SeqCst);
    result
}

/// For the writer: whether the count that new readers do not join is at zero. If so, they join it from now on.
pub fn turn_phase() -> bool {
    let other = (PHASE.load(Relaxed) + 1) % 2;
    let is_idle = READERS[other].load(SeqCst) == 0;
    if is_idle {
        PHASE.store(other, Relaxed);
    }
    is_idle
}

reset_in_child! {
    READERS.iter().for_each(|readers| readers.store(0, SeqCst));
}

/// Call it with all signals blocked.
#[inline]
pub fn contains(address: u64) -> bool {
    !is_empty() && reading(|| search(address, |_, _| {}).0.is_some_and(|range| range.head().start <= address))
}

/// Replaces each frame that is in a named range. The leaf comes first, and callers are return addresses.
/// Call it with all signals blocked.
#[inline]
pub fn name_frames(frames: &mut [u64]) {
    if !is_empty() {
        name_each(frames);
    }
}

#[cold]
fn name_each(frames: &mut [u64]) {
    reading(|| {
        // Neighbours are often in one range, or in one gap between ranges.
        let (mut span, mut named) = (0..0, None);
        for (index, frame) in frames.iter_mut().enumerate() {
            let address = frame.wrapping_sub((index != 0).into());
            if !span.contains(&address) {
                (span, named) = match search(address, |_, _| {}) {
                    (Some(range), _) if range.head().start <= address => {
                        (range.head().start..range.head().end, range.frame())
                    }
                    (next, previous_end) => {
                        (previous_end..next.map_or(u64::MAX, |next| next.head().start), None)
                    }
                };
            }
            *frame = named.unwrap_or(*frame);
        }
    });
}
