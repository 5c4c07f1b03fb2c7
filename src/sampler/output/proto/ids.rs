//! Remembers the ids that things have in the file. One that it forgets is written again under a new id.

use crate::base::murmur::murmur_hash_64a;

const WAYS: usize = 4;

/// All zeros is empty. An id is never 0.
pub struct Ids<const WORDS: usize, const SETS: usize>([[([u64; WORDS], u64); WAYS]; SETS]);

impl<const WORDS: usize, const SETS: usize> Ids<WORDS, SETS> {
    fn set_of(&mut self, key: &[u64; WORDS]) -> &mut [([u64; WORDS], u64); WAYS] {
        &mut self.0[murmur_hash_64a(key, 0) as usize % SETS]
    }

    pub fn get(&mut self, key: [u64; WORDS]) -> Option<u64> {
        self.set_of(&key).iter().find(|&&(other, id)| other == key && id != 0).map(|&(_, id)| id)
    }

    /// For entries that did not reach the file after all.
    pub fn forget_above(&mut self, last: u64) {
        self.0.iter_mut().flatten().filter(|(_, id)| *id > last).for_each(|(_, id)| *id = 0);
    }

    pub fn put(&mut self, key: [u64; WORDS], id: u64) {
        let set = self.set_of(&key);
        let [a, b, c, _] = *set;
        *set = [(key, id), a, b, c];
    }
}
