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
    /// One for each of the `count` samples whose time is known, in no order.
    pub moments: &'a [Moment],
}

/// When and where a single sample was taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Moment {
    /// Counts from 0 in a sum of profiles. Each recording has its own clock and its own CPUs.
    pub recording: u32,
    pub time_ns: u64,
    /// One more than the CPU's number, or 0 if that is not known.
    pub cpu_from_1: u32,
}

impl Moment {
    pub fn new(time_ns: u64, cpu: Option<u32>) -> Self {
        Self { recording: 0, time_ns, cpu_from_1: cpu.map_or(0, |cpu| cpu.wrapping_add(1)) }
    }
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
    /// By entry, up to the last that has any.
    moments: Vec<Vec<Moment>>,
    total_count: u64,
    total_value: u64,
}

impl Samples {
    pub fn push(&mut self, sample: Sample) -> Result<()> {
        let Sample { stack, labels, count, value, moments } = sample;
        let end = u32::try_from(self.frames.len() + stack.len()).ok().context("it has over 2^32 frames")?;
        self.add_to_totals(count, value)?;
        self.frames.extend_from_slice(stack);
        self.entries.push(Entry { end, labels, count, value });
        self.add_moments(self.entries.len() - 1, moments);
        Ok(())
    }

    pub fn add_moments(&mut self, index: usize, moments: &[Moment]) {
        if !moments.is_empty() {
            self.moments.resize_with(self.moments.len().max(index + 1), Vec::new);
            self.moments[index].extend_from_slice(moments);
        }
    }

    /// How many recordings the moments are from.
    pub fn recordings(&self) -> u32 {
        self.moments.iter().flatten().map(|moment| moment.recording.saturating_add(1)).max().unwrap_or(0)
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
        let moments = self.moments.get(index).map_or(&[][..], Vec::as_slice);
        Sample { stack: &self.frames[start as usize..end as usize], labels, count, value, moments }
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
