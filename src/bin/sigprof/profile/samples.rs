//! The samples of a profile, with all their stacks in one array.

use super::{LabelsId, LocationId};
use anyhow::{Context, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sample<'a> {
    /// Leaf first.
    pub stack: &'a [LocationId],
    pub labels: LabelsId,
    /// The samples that this one stands for.
    pub count: u64,
    /// In the profile's metric.
    pub value: u64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Entry {
    /// Where its stack ends, and the next begins.
    end: u32,
    labels: LabelsId,
    count: u64,
    value: u64,
}

/// The same stack may occur more than once.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Samples {
    entries: Vec<Entry>,
    frames: Vec<LocationId>,
    total_count: u64,
    total_value: u64,
}

impl Samples {
    pub fn push(&mut self, sample: Sample) -> Result<()> {
        let Sample { stack, labels, count, value } = sample;
        let end = u32::try_from(self.frames.len() + stack.len()).ok().context("it has over 2^32 frames")?;
        self.add_to_totals(count, value)?;
        self.frames.extend_from_slice(stack);
        self.entries.push(Entry { end, labels, count, value });
        Ok(())
    }

    /// Adds to the sample at `index`.
    pub fn add(&mut self, index: usize, count: u64, value: u64) -> Result<()> {
        self.add_to_totals(count, value)?;
        self.entries[index].count += count;
        self.entries[index].value += value;
        Ok(())
    }

    /// The limit is that of profile.proto, whose numbers are signed.
    fn add_to_totals(&mut self, count: u64, value: u64) -> Result<()> {
        let add = |total: u64, more: u64| total.checked_add(more).filter(|&sum| sum <= i64::MAX as u64);
        let totals = add(self.total_count, count).zip(add(self.total_value, value));
        (self.total_count, self.total_value) = totals.context("its values add up to more than 2^63")?;
        Ok(())
    }

    pub fn len(&self) -> usize {
        self.entries.len()
    }

    pub fn get(&self, index: usize) -> Sample<'_> {
        let start = index.checked_sub(1).map_or(0, |before| self.entries[before].end);
        let Entry { end, labels, count, value } = self.entries[index];
        Sample { stack: &self.frames[start as usize..end as usize], labels, count, value }
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = Sample<'_>> + Clone {
        (0..self.len()).map(|index| self.get(index))
    }

    pub fn total_count(&self) -> u64 {
        self.total_count
    }

    pub fn total_value(&self) -> u64 {
        self.total_value
    }
}
