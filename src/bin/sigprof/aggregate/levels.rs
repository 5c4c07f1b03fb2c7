//! What is live and the peak are levels: they add up over processes, but not over the time of one.

use super::distinct::DistinctSamples;
use super::hook_types::{INUSE, PEAK, Pair};
use crate::profile::{LabelValue, LabelsId, Metric, PROCESS_ID, Profile, Sample, SampleTypes, Samples};
use anyhow::Result;
use std::collections::BTreeMap;

/// A window may be finished a little after the next has begun.
const MAX_OVERLAP_NS: u64 = 1_000_000_000;

/// Holds the levels of a sum's profiles back, until it is known which of them count.
#[derive(Default)]
pub struct Levels {
    /// By process id.
    spans: BTreeMap<i64, Vec<Span>>,
}

/// What one profile says of one process.
struct Span {
    started_ns: u64,
    duration_ns: u64,
    /// They have only levels.
    samples: Samples,
}

/// Where a profile's levels are.
pub struct Sources {
    columns: Vec<usize>,
    /// The process of each of its label sets.
    processes: Vec<Option<i64>>,
}

impl Levels {
    /// Begins a span for each of the profile's processes. `sum` has the profile's types.
    pub fn begin(&mut self, profile: &Profile, sum: &SampleTypes) -> Sources {
        let is_level = |metric: &Metric| Pair::of(metric).is_some_and(|pair| [INUSE, PEAK].contains(pair));
        // With no time, it cannot be said to follow another.
        let has_levels = profile.started_ns != 0 && profile.types.list.iter().any(is_level);
        let ids = profile.label_sets.iter().map(|labels| match labels.get(PROCESS_ID) {
            Some(&LabelValue::Number(id, _)) if has_levels => Some(id),
            _ => None,
        });
        let mut processes: Vec<Option<i64>> = ids.collect();
        // Labels outlast a sample of zeros, so a process that holds nothing any more still gets its span.
        let mut distinct: Vec<i64> = processes.iter().flatten().copied().collect();
        distinct.sort_unstable();
        distinct.dedup();
        if let [only] = distinct[..] {
            processes.fill(Some(only));
        }
        let Profile { started_ns, duration_ns, .. } = *profile;
        for id in distinct {
            let span = Span { started_ns, duration_ns, samples: Samples::default() };
            self.spans.entry(id).or_default().push(span);
        }
        Sources { columns: (0..sum.list.len()).filter(|&it| is_level(&sum.list[it])).collect(), processes }
    }

    /// Moves the levels out of `values`, unless their process is not known.
    /// `labels` are those in its own profile, and `place` has the stack and labels in the sum.
    pub fn hold(
        &mut self,
        from: &Sources,
        labels: LabelsId,
        place: Sample,
        values: &mut [u64],
    ) -> Result<()> {
        let spans = from.processes[labels as usize].and_then(|id| self.spans.get_mut(&id));
        let Some(span) = spans.and_then(|spans| spans.last_mut()) else { return Ok(()) };
        if from.columns.iter().any(|&column| values[column] != 0) {
            let mut levels = vec![0; values.len()];
            from.columns.iter().for_each(|&column| levels[column] = std::mem::take(&mut values[column]));
            span.samples.push(Sample { values: &levels, moments: &[], ..place })?;
        }
        Ok(())
    }

    /// Of each process, adds what its last span had live, and its highest peak.
    pub fn add_to(self, samples: &mut DistinctSamples, sum: &SampleTypes) -> Result<()> {
        let peak = sum.indices_of(&PEAK).into_iter().flatten().last();
        let height = |span: &&Span| span.samples.totals().get(peak?).copied();
        let columns_of = |pair| sum.list.iter().map(|it| Pair::of(it) == Some(pair)).collect::<Vec<_>>();
        let (live_columns, peak_columns) = (columns_of(&INUSE), columns_of(&PEAK));
        for life in self.spans.into_values().flat_map(lives) {
            let chosen = [(life.last(), &live_columns), (life.iter().max_by_key(height), &peak_columns)];
            for (span, columns) in chosen {
                for sample in span.iter().flat_map(|span| span.samples.iter()) {
                    let wanted = sample.values.iter().zip(columns);
                    let mut values: Vec<u64> = wanted.map(|(&value, &is)| value * u64::from(is)).collect();
                    // Later profiles may have added types.
                    values.resize(columns.len(), 0);
                    if values.iter().any(|&value| value != 0) {
                        samples.add(Sample { values: &values, ..sample })?;
                    }
                }
            }
        }
        Ok(())
    }
}

impl Span {
    fn follows(&self, earlier: &Self) -> bool {
        let least_gap = earlier.duration_ns - (earlier.duration_ns / 2).min(MAX_OVERLAP_NS);
        self.started_ns - earlier.started_ns >= least_gap.max(1)
    }
}

/// The spans of one id, in time order. Those that overlap are of different processes, as in two containers.
fn lives(mut spans: Vec<Span>) -> Vec<Vec<Span>> {
    spans.sort_by_key(|span| span.started_ns);
    let mut lives = Vec::<Vec<Span>>::new();
    for span in spans {
        let ended = lives.iter_mut().filter(|life| life.last().is_some_and(|last| span.follows(last)));
        // The next window begins where the last one ended.
        let end = |last: &Span| last.started_ns.saturating_add(last.duration_ns);
        match ended.min_by_key(|life| life.last().map(|last| end(last).abs_diff(span.started_ns))) {
            Some(life) => life.push(span),
            None => lives.push(vec![span]),
        }
    }
    lives
}
