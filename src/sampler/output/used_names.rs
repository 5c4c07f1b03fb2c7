//! The named frames that one file uses, and which of them still wait for their text.

use crate::sampler::names::{self, Name, NameId, PerName};
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU32, AtomicU64};

/// It belongs to one file, and maps no memory until that has a named frame.
pub struct UsedNames {
    /// What the format remembers of each name. 0 if it is not used.
    notes: PerName<AtomicU64>,
    /// The first `settled` have their text in the file.
    list: PerName<AtomicU32>,
    settled: usize,
    length: usize,
    /// While no more names than this are defined, none of those that wait is.
    checked_at: Option<u32>,
}

impl UsedNames {
    pub const fn new() -> Self {
        Self { notes: PerName::new(), list: PerName::new(), settled: 0, length: 0, checked_at: None }
    }

    pub fn clear(&mut self) {
        self.notes.clear();
        self.list.clear();
        (self.settled, self.length, self.checked_at) = (0, 0, None);
    }

    pub fn note(&self, id: NameId) -> Option<u64> {
        Some(self.notes.get(id.index())?.load(Relaxed)).filter(|&note| note != 0)
    }

    /// The name is not used yet, and `note` is not 0. It waits from now on.
    pub fn add(&mut self, id: NameId, note: u64) {
        if let Some((slot, place)) = self.notes.reach(id.index()).zip(self.list.reach(self.length)) {
            slot.store(note, Relaxed);
            place.store(id.index() as u32, Relaxed);
            (self.length, self.checked_at) = (self.length + 1, None);
        }
    }

    fn id_at(&self, place: usize) -> Option<NameId> {
        NameId::from_index(self.list.get(place)?.load(Relaxed) as usize)
    }

    pub fn name_at(&self, place: usize) -> Option<(NameId, Name)> {
        self.id_at(place).and_then(|id| Some((id, id.get()?)))
    }

    fn swap(&mut self, one: usize, other: usize) {
        if let Some((one, other)) = self.list.get(one).zip(self.list.get(other)) {
            one.store(other.swap(one.load(Relaxed), Relaxed), Relaxed);
        }
    }

    pub fn may_have_new_names(&self) -> bool {
        self.settled < self.length && self.checked_at != Some(names::defined())
    }

    /// The places of the names that have their text in the file.
    pub fn settled(&self) -> core::ops::Range<usize> {
        0..self.settled
    }

    /// The places of the names that wait and have been defined. They follow the settled ones.
    pub fn ready(&mut self) -> core::ops::Range<usize> {
        let mut end = self.settled;
        if self.may_have_new_names() {
            let defined = names::defined();
            for place in self.settled..self.length {
                if self.name_at(place).is_some() {
                    self.swap(place, end);
                    end += 1;
                }
            }
            self.checked_at = (end == self.settled).then_some(defined);
        }
        self.settled..end
    }

    /// The first `count` of the ready names are in the file now.
    pub fn settle(&mut self, count: usize) {
        self.settled += count;
    }

    /// For waiting names whose frames did not reach the file after all.
    pub fn forget(&mut self, is_lost: impl Fn(u64) -> bool) {
        for place in (self.settled..self.length).rev() {
            let note = self.id_at(place).and_then(|id| self.notes.get(id.index()));
            if let Some(note) = note.filter(|note| is_lost(note.load(Relaxed))) {
                note.store(0, Relaxed);
                self.length -= 1;
                self.swap(place, self.length);
            }
        }
    }
}
