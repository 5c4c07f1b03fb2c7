//! A sample has a value for each sample type. We keep one, and a count.

use crate::formats::source::Source;
use crate::profile::{Metric, Samples};
use anyhow::{Result, ensure};

pub struct Columns {
    pub metric: Metric,
    width: usize,
    value: usize,
    count: Option<usize>,
    /// From the file's unit to the metric's.
    scale: u64,
}

/// All times become nanoseconds, so that any two add up. Returns the factor too.
fn normalized(metric: &Metric) -> (Metric, u64) {
    let (unit, scale) = match metric.unit.as_str() {
        "seconds" => ("nanoseconds", 1_000_000_000),
        "milliseconds" => ("nanoseconds", 1_000_000),
        "microseconds" => ("nanoseconds", 1000),
        unit => (unit, 1),
    };
    let name = if metric.name.is_empty() { "unknown" } else { &metric.name };
    (Metric { name: name.into(), unit: unit.into() }, scale)
}

impl Columns {
    /// As pprof does: the type that the file names, or else the last. `types` is not empty.
    pub fn choose(types: &[Metric], default: &str) -> Self {
        let named = types.iter().position(|kind| !default.is_empty() && kind.name == default);
        let value = named.unwrap_or(types.len() - 1);
        // Go puts each count before its amount: `alloc_objects`, then `alloc_space`.
        let count = types.iter().position(|kind| *kind == Metric::samples());
        let count = count.or_else(|| types[..=value].iter().rposition(|kind| kind.unit == "count"));
        let (metric, scale) = normalized(&types[value]);
        Self { metric, width: types.len(), value, count, scale }
    }

    /// 0 if the file's period is of something else.
    pub fn period(&self, kind: &Metric, period: u64) -> u64 {
        let (kind, scale) = normalized(kind);
        let period = period.checked_mul(scale).filter(|&period| i64::try_from(period).is_ok());
        period.filter(|_| kind == self.metric).unwrap_or(0)
    }

    pub fn weigh(
        &self,
        samples: &mut Samples,
        values: &[i64],
        period: u64,
        source: &mut Source,
    ) -> Result<()> {
        ensure!(
            values.len() == self.width * samples.len(),
            "its samples do not have one value for each type"
        );
        let mut negative = 0;
        for (index, row) in values.chunks_exact(self.width).enumerate() {
            let Ok(value) = u64::try_from(row[self.value]) else {
                negative += 1;
                continue;
            };
            let value = value.saturating_mul(self.scale);
            let count = match self.count {
                Some(column) => row[column].max(0) as u64,
                None => value.checked_div(period).unwrap_or(0).max((value != 0).into()),
            };
            samples.add(index, count, value)?;
        }
        if negative != 0 {
            source.warn(format!(
                "negative values count as 0 ({negative} of {} records); to compare profiles, use sigprof diff",
                samples.len()
            ));
        }
        Ok(())
    }
}
