//! The samples of one event.

use crate::aggregate::DistinctSamples;
use crate::profile::{LabelsId, LocationId, Sample, Samples};
use anyhow::Result;

#[derive(Default)]
pub struct EventSamples {
    pub samples: DistinctSamples,
    /// The kernel reports a loss in the ring, and perf may report it again at the end.
    pub lost_records: u64,
    pub lost_samples: u64,
}

impl EventSamples {
    pub fn lost(&self) -> u64 {
        self.lost_records.max(self.lost_samples)
    }

    /// Lost samples become one sample under `marker`. Each counts for the period, or for the mean value if that is 0.
    pub fn finish(self, period: u64, marker: impl FnOnce() -> (LocationId, LabelsId)) -> Result<Samples> {
        let (count, mut samples) = (self.lost(), self.samples.into_samples());
        if count != 0 {
            let mean = samples.total_value().checked_div(samples.total_count()).unwrap_or(1);
            let value = count.saturating_mul(if period == 0 { mean } else { period });
            let (location, labels) = marker();
            samples.push(Sample { stack: &[location], labels, values: &[count, value], moments: &[] })?;
        }
        Ok(samples)
    }
}
