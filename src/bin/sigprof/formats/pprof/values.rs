//! The sample types and the values of a file. All times become nanoseconds, so that any two add up.

use crate::profile::{Metric, Sample, SampleTypes, Samples};
use anyhow::{Result, ensure};

/// As the file has them.
pub struct FileTypes {
    /// It is not empty.
    pub list: Vec<Metric>,
    /// The index of the type that it names as its default.
    pub default: Option<usize>,
    pub period_type: Metric,
    pub period: u64,
}

/// Returns the factor from the old unit to the new one too.
fn normalized(metric: &Metric) -> (Metric, u64) {
    let (unit, scale) = match metric.unit.as_str() {
        "seconds" => ("nanoseconds", 1_000_000_000),
        "milliseconds" => ("nanoseconds", 1_000_000),
        "microseconds" => ("nanoseconds", 1000),
        unit => (unit, 1),
    };
    (Metric::new(if metric.name.is_empty() { "unknown" } else { &metric.name }, unit), scale)
}

pub fn normalize(file: FileTypes, samples: Samples) -> Result<(SampleTypes, Samples)> {
    ensure!(
        samples.len() == 0 || samples.totals().len() == file.list.len(),
        "its samples do not have one value for each type"
    );
    let (list, scales): (Vec<Metric>, Vec<u64>) = file.list.iter().map(normalized).unzip();
    // As pprof does.
    let default = file.default.unwrap_or(list.len() - 1);
    let (period_type, scale) = match file.period_type.name.as_str() {
        "" => (list[default].clone(), 0),
        _ => normalized(&file.period_type),
    };
    let period = file.period.checked_mul(scale).filter(|&period| i64::try_from(period).is_ok()).unwrap_or(0);
    let types = SampleTypes { list, default, period_type, period };
    if scales.iter().all(|&scale| scale == 1) {
        return Ok((types, samples));
    }
    let (mut scaled, mut values) = (Samples::default(), Vec::new());
    for sample in samples.iter() {
        values.clear();
        values.extend(sample.values.iter().zip(&scales).map(|(value, &scale)| value.saturating_mul(scale)));
        scaled.push(Sample { values: &values, ..sample })?;
    }
    Ok((types, scaled))
}
