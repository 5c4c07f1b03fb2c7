//! Turns a file's ids, which may be any numbers, into indices in the order of first mention.

use crate::formats::limits;
use anyhow::Result;
use foldhash::HashMap;

/// Most writers count from 1, and an array is much faster than a hash table.
const SMALL_IDS: u64 = 1 << 22;

#[derive(Default)]
pub struct Ids {
    /// Each holds one more than the index, so that 0 means none.
    small: Vec<u32>,
    large: HashMap<u64, u32>,
    count: u32,
}

impl Ids {
    pub fn len(&self) -> usize {
        self.count as usize
    }

    #[inline]
    pub fn index_of(&mut self, id: u64) -> Result<u32> {
        match usize::try_from(id).ok().and_then(|id| self.small.get(id)) {
            Some(&slot) if slot != 0 => Ok(slot - 1),
            _ => self.find_or_add(id),
        }
    }

    fn find_or_add(&mut self, id: u64) -> Result<u32> {
        let slot = if id < SMALL_IDS {
            self.small.resize(self.small.len().max(id as usize + 1), 0);
            &mut self.small[id as usize]
        } else {
            self.large.entry(id).or_default()
        };
        if *slot == 0 {
            self.count += 1;
            *slot = self.count;
            limits::check_entries(self.count as usize, "locations")?;
        }
        Ok(*slot - 1)
    }
}
