//! Sets of labels. A set is a string of its keys' and values' ids, so equal sets are one.

use super::strings::{self, StringId};
use crate::base::sparse::Sparse;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};

pub const MAX_SETS: usize = 1 << 16;
pub const MAX_LABELS: usize = 16;
pub const MAX_KEY_BYTES: usize = 128;
pub const MAX_VALUE_BYTES: usize = 512;
/// No name is text that begins with it, so a set's string and its note are never a name's.
const SET_MARK: [u8; 8] = *b"\0labels\0";

/// The string of each set, by its number.
static SETS: Sparse<AtomicU32, { MAX_SETS + 2 }, 1> = Sparse::new();
static COUNT: AtomicU32 = AtomicU32::new(0);

/// Any number will do: one that is no set's has no labels.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct LabelSet(pub u32);

impl LabelSet {
    pub const NONE: Self = Self(0);
    const OVERFLOW: Self = Self(1);

    /// `pairs` are sorted. Past any limit, it is the set of the overflow label.
    pub fn of(pairs: &[(&[u8], &[u8])]) -> Self {
        let fits =
            |(key, value): &(&[u8], &[u8])| key.len() <= MAX_KEY_BYTES && value.len() <= MAX_VALUE_BYTES;
        if pairs.is_empty() {
            return Self::NONE;
        }
        let set = (pairs.len() <= MAX_LABELS && pairs.iter().all(fits)).then(|| Self::within_limits(pairs));
        set.flatten().unwrap_or_else(Self::overflow)
    }

    fn within_limits(pairs: &[(&[u8], &[u8])]) -> Option<Self> {
        // Once it is full, nothing more may take memory.
        let has_room = (COUNT.load(Relaxed) as usize) < MAX_SETS;
        let text = encode(pairs, if has_room { strings::intern } else { strings::find })?;
        let note = text.note()?;
        if note.load(Acquire) == 0 {
            let next = |count: u32| ((count as usize) < MAX_SETS).then(|| count + 1);
            let set = Self(COUNT.fetch_update(Relaxed, Relaxed, next).ok()? + 2);
            SETS.reach(set.0 as usize)?.store(text.number(), Release);
            let _ = note.compare_exchange(0, set.0, AcqRel, Acquire);
        }
        Some(Self(note.load(Acquire)))
    }

    fn overflow() -> Self {
        let text = encode(&[(b"overflow", b"labels")], strings::intern);
        if let Some((slot, text)) = SETS.reach(Self::OVERFLOW.0 as usize).zip(text) {
            slot.store(text.number(), Release);
        }
        Self::OVERFLOW
    }

    /// Keys and their values.
    pub fn pairs(self) -> impl Iterator<Item = (StringId, StringId)> {
        let text = SETS.get(self.0 as usize).and_then(|slot| StringId::new(slot.load(Acquire)));
        let words = text.map_or(&[][..], StringId::bytes).as_chunks().0.iter().skip(1);
        words
            .map(|word| u64::from_ne_bytes(*word))
            .filter_map(|word| StringId::new(word as u32).zip(StringId::new((word >> 32) as u32)))
    }
}

fn encode(pairs: &[(&[u8], &[u8])], id_of: fn(&[u8]) -> Option<StringId>) -> Option<StringId> {
    let mut words = [SET_MARK; 1 + MAX_LABELS];
    for (word, (key, value)) in words.iter_mut().skip(1).zip(pairs) {
        *word = (u64::from(id_of(key)?.number()) | u64::from(id_of(value)?.number()) << 32).to_ne_bytes();
    }
    id_of(words.get(..=pairs.len())?.as_flattened())
}
