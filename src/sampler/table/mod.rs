//! The trace table: fixed memory, keyed by MurmurHash64A, kept in order of last use.

mod frames;
#[cfg(test)]
mod tests;

use super::run::Weight;
use crate::base::arch::prefetch;
use crate::base::murmur::murmur_hash_64a;
use frames::FrameStore;

/// Where a trace's record is in the output, so that later hits can update it. Offset 0 is nowhere.
#[derive(Clone, Copy, Default)]
pub struct Place {
    pub offset: u64,
    pub weight: Weight,
}

/// A trace on its way out of the table.
pub struct Trace<'a, const BLOCKS: usize> {
    /// The weight gained since it last came out.
    pub weight: Weight,
    pub depth: usize,
    first_block: u16,
    store: &'a FrameStore<BLOCKS>,
}

impl<const BLOCKS: usize> Trace<'_, BLOCKS> {
    pub fn copy_to(&self, frames: &mut [u64]) {
        self.store.copy(self.first_block, frames);
    }
}

/// Links are indices. Entry 0 holds no trace: it ends chains and closes the ring of recency.
#[derive(Clone, Copy)]
struct Entry {
    hash: u32,
    depth: u16,
    first_block: u16,
    /// The next entry in the bucket, or in the free list.
    next: u16,
    newer: u16,
    older: u16,
    unsaved: Weight,
    place: Place,
}

/// Holds `ENTRIES - 1` traces in `BLOCKS - 1` blocks of frames. All zeros is an empty table.
/// It belongs to one lane, and only that lane's holder touches it.
#[repr(C)]
pub struct TraceTable<const ENTRIES: usize, const BLOCKS: usize> {
    first_free: u16,
    ever_used: u16,
    /// How many entries are never used.
    withheld: u16,
    buckets: [u16; ENTRIES],
    entries: [Entry; ENTRIES],
    store: FrameStore<BLOCKS>,
}

impl<const ENTRIES: usize, const BLOCKS: usize> TraceTable<ENTRIES, BLOCKS> {
    pub const MAX_DEPTH: usize = FrameStore::<BLOCKS>::CAPACITY;

    /// Makes an empty table hold fewer traces, and so touch less memory.
    pub fn limit_to(&mut self, traces: usize) {
        self.withheld = (ENTRIES - 1).saturating_sub(traces.max(1)) as u16;
    }

    pub fn limit(&self) -> usize {
        ENTRIES - 1 - usize::from(self.withheld)
    }

    /// Starts loading what a new trace will need.
    #[inline]
    pub fn prefetch(&mut self) {
        prefetch(&self.buckets);
        let oldest = self.entry(0).newer;
        let Entry { first_block, newer, .. } = *self.entry(oldest);
        prefetch(self.entry(newer));
        self.store.prefetch(first_block);
    }

    /// Adds weight to a trace of 1 to `MAX_DEPTH` frames, which becomes the most recent.
    /// The least recent traces go to `evict` until there is room.
    #[inline]
    pub fn add(&mut self, frames: &[u64], weight: Weight, evict: impl FnMut(Trace<BLOCKS>)) {
        self.add_hashed(murmur_hash_64a(frames, 0) as u32, frames, weight, evict);
    }

    #[inline]
    fn add_hashed(
        &mut self,
        hash: u32,
        frames: &[u64],
        weight: Weight,
        mut evict: impl FnMut(Trace<BLOCKS>),
    ) {
        let mut index = *self.bucket(hash);
        while index != 0 {
            let entry = *self.entry(index);
            if entry.hash == hash
                && usize::from(entry.depth) == frames.len()
                && self.store.equals(entry.first_block, frames)
            {
                self.unlink(index);
                break;
            }
            index = entry.next;
        }
        if index == 0 {
            while self.entry(0).newer != 0 && !self.has_room(frames.len()) {
                self.evict_oldest(&mut evict);
            }
            index = self.insert(hash, frames);
        }
        let entry = self.entry(index);
        entry.unsaved = entry.unsaved.plus(weight);
        self.link_as_newest(index);
    }

    pub fn has_unsaved(&mut self) -> bool {
        let newest = self.entry(0).older;
        self.entry(newest).unsaved.samples != 0
    }

    /// Visits the traces that gained weight since the last visit. They stay in the table.
    /// The work depends only on their number, because they are the most recent ones.
    pub fn take_unsaved(&mut self, mut visit: impl FnMut(Trace<BLOCKS>, &mut Place)) {
        let mut index = self.entry(0).older;
        while index != 0 && self.entry(index).unsaved.samples != 0 {
            let entry = &mut self.entries[usize::from(index) % ENTRIES];
            visit(Self::trace(entry, &self.store), &mut entry.place);
            entry.unsaved = Weight::default();
            index = entry.older;
        }
    }

    /// For when records did not reach the output after all.
    pub fn forget_places(&mut self) {
        for index in 1..=self.ever_used {
            self.entry(index).place = Place::default();
        }
    }

    fn trace<'a>(entry: &Entry, store: &'a FrameStore<BLOCKS>) -> Trace<'a, BLOCKS> {
        Trace { weight: entry.unsaved, depth: entry.depth.into(), first_block: entry.first_block, store }
    }

    fn entry(&mut self, index: u16) -> &mut Entry {
        &mut self.entries[usize::from(index) % ENTRIES]
    }

    fn bucket(&mut self, hash: u32) -> &mut u16 {
        &mut self.buckets[hash as usize % ENTRIES]
    }

    fn has_room(&self, depth: usize) -> bool {
        (self.first_free != 0 || usize::from(self.ever_used + self.withheld) + 1 < ENTRIES)
            && self.store.has_room(depth)
    }

    fn insert(&mut self, hash: u32, frames: &[u64]) -> u16 {
        let mut index = self.first_free;
        if index == 0 {
            self.ever_used += 1;
            index = self.ever_used;
        } else {
            self.first_free = self.entry(index).next;
        }
        *self.entry(index) = Entry {
            hash,
            depth: frames.len() as u16,
            first_block: self.store.insert(frames),
            next: core::mem::replace(self.bucket(hash), index),
            newer: 0,
            older: 0,
            unsaved: Weight::default(),
            place: Place::default(),
        };
        index
    }

    fn evict_oldest(&mut self, evict: &mut impl FnMut(Trace<BLOCKS>)) {
        let index = self.entry(0).newer;
        let entry = *self.entry(index);
        evict(Self::trace(&entry, &self.store));
        self.unlink(index);
        self.store.remove(entry.first_block, entry.depth.into());

        let mut before = *self.bucket(entry.hash);
        if before == index {
            *self.bucket(entry.hash) = entry.next;
        } else {
            while before != 0 && self.entry(before).next != index {
                before = self.entry(before).next;
            }
            self.entry(before).next = entry.next;
        }
        self.entry(index).next = core::mem::replace(&mut self.first_free, index);
    }

    fn unlink(&mut self, index: u16) {
        let Entry { newer, older, .. } = *self.entry(index);
        self.entry(newer).older = older;
        self.entry(older).newer = newer;
    }

    fn link_as_newest(&mut self, index: u16) {
        let previous = core::mem::replace(&mut self.entry(0).older, index);
        self.entry(previous).newer = index;
        let entry = self.entry(index);
        (entry.newer, entry.older) = (0, previous);
    }
}
