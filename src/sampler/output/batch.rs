//! Legacy records waiting to be written: `count depth frame...`, leaf first.
//! For profile.proto, the last word of each is its value.
//! In the legacy format, a trace's stamp follows it as a record of count 0, which other readers ignore.

use super::thread_tag::TAG_WORDS;
use crate::base::event::{Event, Weight};
use crate::base::format::{Format, MAX_DEPTH};
use crate::sampler::runtime::jit::perf_map;
use crate::sampler::totals::InFlight;

/// Worth writing from this many words on.
const FULL_WORDS: usize = 4096;
const CAPACITY: usize = FULL_WORDS + MAX_DEPTH + 1024;
pub(super) const TRAILER: [u64; 3] = [0, 1, 0];
const NEWLINES: u64 = u64::from_ne_bytes([b'\n'; 8]);
/// Both pprofs delete a caller that 31 of 32 records share. Empty records of one frame prevent that.
const RECORDS_PER_FILLER: usize = 30;
/// The count and the depth of a stamp's record.
const STAMP_HEAD: [u64; 2] = [0, 1];

/// All zeros is an empty batch. It belongs to one shard. A batch that is not empty starts with a filler.
#[repr(C)]
pub struct Batch {
    length: usize,
    records: usize,
    samples: InFlight,
    words: [u64; CAPACITY],
}

/// What a record holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Encoding {
    /// The number of samples, and the frames.
    LegacySamples,
    /// The legacy format has one number, so where samples differ in value, it is their sum.
    LegacyValue,
    /// Both numbers, the frames and the tag.
    Proto,
}

impl Encoding {
    pub fn of(format: Format, event: &Event) -> Self {
        match (format.is_legacy(), event.sample_value) {
            (false, _) => Self::Proto,
            (true, 0) => Self::LegacyValue,
            (true, _) => Self::LegacySamples,
        }
    }

    /// The record's first word.
    pub(super) fn count(self, weight: Weight) -> u64 {
        if self == Self::LegacyValue { weight.value } else { weight.samples }
    }

    /// As much of a trace as it has a place for.
    #[inline]
    pub fn kept_part(self, trace: &[u64]) -> &[u64] {
        let dropped = if self == Self::Proto { 0 } else { TAG_WORDS };
        trace.get(..trace.len().saturating_sub(dropped)).unwrap_or_default()
    }
}

impl Batch {
    pub fn is_empty(&self) -> bool {
        self.length == 0
    }

    pub fn is_full(&self) -> bool {
        self.length >= FULL_WORDS
    }

    pub fn samples(&self) -> &InFlight {
        &self.samples
    }

    /// Adds a record whose frames `fill` writes. Returns the index of its first word, or None if it does not fit.
    #[inline]
    pub fn push(
        &mut self,
        encoding: Encoding,
        column: usize,
        weight: Weight,
        depth: usize,
        fill: impl FnOnce(&mut [u64]),
    ) -> Option<u64> {
        let is_legacy = encoding != Encoding::Proto;
        let words = depth + usize::from(!is_legacy);
        let filler_words = if self.records.is_multiple_of(RECORDS_PER_FILLER) { 3 } else { 0 };
        let (start, mut end) = (self.length + filler_words, self.length + filler_words + 2 + words);
        let room = self
            .words
            .get_mut(self.length..end)
            .filter(|_| end + STAMP_HEAD.len() + TRAILER.len() < CAPACITY)?;
        let (filler, [count, length, frames @ ..]) = room.split_at_mut_checked(filler_words)? else {
            return None;
        };
        (*count, *length) = (encoding.count(weight), words as u64);
        let (frames, value) = frames.split_at_mut_checked(depth)?;
        value.iter_mut().for_each(|value| *value = weight.value);
        fill(frames);
        // Go's pprof takes a leaf that equals its return address for a duplicate, but recursion does that.
        if let [leaf, caller, ..] = frames
            && leaf == caller
        {
            *leaf -= 1;
        }
        if let [count, length, leaf] = filler {
            (*count, *length, *leaf) = (0, 1, *frames.first()?);
        }
        if let Some(&stamp) = frames.last().filter(|&&word| is_legacy && perf_map::is_stamp(word)) {
            *length -= 1;
            *self.words.get_mut(end - 1..)?.first_chunk_mut()? = [STAMP_HEAD[0], STAMP_HEAD[1], stamp];
            end += STAMP_HEAD.len();
        }
        (self.length, self.records) = (end, self.records + 1);
        self.samples.add(column, weight.samples);
        Some(start as u64)
    }

    /// The records, then a trailer, then a word of newlines.
    pub(super) fn with_trailer(&mut self) -> &[u64] {
        let words = self.words.get_mut(..self.length + TRAILER.len() + 1).unwrap_or_default();
        if let [.., a, b, c, d] = words {
            ([*a, *b, *c], *d) = (TRAILER, NEWLINES);
        }
        words
    }

    /// Visits the count and the frames of each record but the fillers.
    pub fn visit(&mut self, mut visit: impl FnMut(u64, &mut [u64])) {
        let mut rest = self.words.get_mut(..self.length).unwrap_or_default();
        while let [count, depth, after @ ..] = rest
            && let Some((frames, after)) = after.split_at_mut_checked(*depth as usize)
        {
            if *count != 0 {
                visit(*count, frames);
            }
            rest = after;
        }
    }

    pub fn clear(&mut self) {
        (self.length, self.records, self.samples) = (0, 0, InFlight::default());
    }
}
