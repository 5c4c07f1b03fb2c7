//! Samples among which those with the same stack and labels become one as they are added.

use super::{Sample, Samples};
use anyhow::Result;
use foldhash::fast::RandomState;
use indexmap::map::{IndexMap, RawEntryApiV1, raw_entry_v1::RawEntryMut};
use std::hash::BuildHasher;

#[derive(Default)]
pub struct DistinctSamples {
    samples: Samples,
    /// The index of each sample, hashed by its stack and labels.
    indices: IndexMap<usize, (), RandomState>,
}

impl DistinctSamples {
    /// Returns whether it is the first of its kind.
    pub fn add(&mut self, sample: Sample) -> Result<bool> {
        let (samples, key) = (&mut self.samples, (sample.stack, sample.labels));
        let hash = self.indices.hasher().hash_one(key);
        let is_same = |&index: &usize| (samples.get(index).stack, samples.get(index).labels) == key;
        match self.indices.raw_entry_mut_v1().from_hash(hash, is_same) {
            RawEntryMut::Occupied(entry) => {
                samples.add(*entry.key(), sample.count, sample.value)?;
                samples.add_moments(*entry.key(), sample.moments);
                Ok(false)
            }
            RawEntryMut::Vacant(entry) => {
                samples.push(sample)?;
                entry.insert_hashed_nocheck(hash, samples.len() - 1, ());
                Ok(true)
            }
        }
    }

    pub fn total_count(&self) -> u64 {
        self.samples.total_count()
    }

    pub fn into_samples(self) -> Samples {
        self.samples
    }
}
