//! Strings that are stored once each, and for good.
//!
//! They form a trie of their hashes, which grows without moving anything and so needs no lock.

use crate::base::sparse::Sparse;
use core::num::NonZeroU32;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed};

/// With what goes around it in either format, a string fits in a page.
pub const MAX_STRING_BYTES: usize = 3584;
const SEGMENT_WORDS: usize = 1 << 19;
/// 512 MiB in all.
const SEGMENTS: usize = 256;
/// A node is its children, its note, its length in bytes, and then those.
const CHILDREN: usize = 4;
const NOTE: usize = CHILDREN;
const LENGTH: usize = NOTE + 1;
const HEAD_WORDS: usize = LENGTH + 1;

static WORDS: Sparse<AtomicU32, SEGMENT_WORDS, SEGMENTS> = Sparse::new();
/// Word 0 is left out, so that no string is there.
static LAST_USED: AtomicU32 = AtomicU32::new(0);
static ROOT: AtomicU32 = AtomicU32::new(0);

/// Equal strings have equal ids.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct StringId(NonZeroU32);

impl StringId {
    pub(super) fn new(number: u32) -> Option<Self> {
        NonZeroU32::new(number).map(Self)
    }

    pub fn number(self) -> u32 {
        self.0.get()
    }

    fn node(self) -> &'static [AtomicU32] {
        WORDS.rest(self.number() as usize).unwrap_or_default()
    }

    /// A word for the names to use.
    pub(super) fn note(self) -> Option<&'static AtomicU32> {
        self.node().get(NOTE)
    }

    pub fn bytes(self) -> &'static [u8] {
        let Some([length, text @ ..]) = self.node().get(LENGTH..) else { return &[] };
        let length = (length.load(Relaxed) as usize).min(size_of_val(text));
        // SAFETY: these words were written before the id was published, and never change.
        unsafe { core::slice::from_raw_parts(text.as_ptr().cast(), length) }
    }
}

/// None if there is no room.
pub(super) fn intern(text: &[u8]) -> Option<StringId> {
    search(text, store)
}

pub(super) fn find(text: &[u8]) -> Option<StringId> {
    search(text, |_| None)
}

fn search(text: &[u8], store: fn(&[u8]) -> Option<StringId>) -> Option<StringId> {
    let text = text.get(..MAX_STRING_BYTES).unwrap_or(text);
    let (mut link, mut path, mut stored) = (&ROOT, hash(text), None);
    loop {
        let mut number = link.load(Acquire);
        if number == 0 {
            let new = *stored.insert(stored.or_else(|| store(text))?);
            match link.compare_exchange(0, new.number(), AcqRel, Acquire) {
                Ok(_) => return Some(new),
                Err(other) => number = other,
            }
        }
        let other = StringId::new(number)?;
        if other.bytes().len() == text.len() && other.bytes().iter().eq(text) {
            return Some(other);
        }
        path = path.rotate_left(CHILDREN.ilog2());
        link = other.node().get(path as usize % CHILDREN)?;
    }
}

/// Its high bits depend on every byte.
fn hash(text: &[u8]) -> u64 {
    text.iter()
        .fold(0, |hash, &byte| (hash.rotate_left(5) ^ u64::from(byte)).wrapping_mul(0x9e37_79b9_7f4a_7c15))
}

fn store(text: &[u8]) -> Option<StringId> {
    let words = HEAD_WORDS + text.len().div_ceil(4);
    // A node stays within one segment.
    let start_after =
        |last: u32| (last as usize + 1).max((last as usize + words) / SEGMENT_WORDS * SEGMENT_WORDS);
    let take = |last| Some(start_after(last) + words - 1).filter(|&last| last < SEGMENTS * SEGMENT_WORDS);
    let start = start_after(LAST_USED.fetch_update(Relaxed, Relaxed, |last| Some(take(last)? as u32)).ok()?);
    WORDS.reach(start)?;
    let [length, room @ ..] = WORDS.rest(start)?.get(LENGTH..words)? else { return None };
    length.store(text.len() as u32, Relaxed);
    for (word, piece) in room.iter().zip(text.chunks(4)) {
        word.store(
            u32::from_ne_bytes(core::array::from_fn(|at| piece.get(at).copied().unwrap_or(0))),
            Relaxed,
        );
    }
    StringId::new(start as u32)
}
