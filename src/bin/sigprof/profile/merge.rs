//! Adds profiles together, and makes equal entries one.

use super::{
    DistinctSamples, Function, Labels, Line, Location, LocationId, Mapping, Moment, Profile, Sample,
};
use anyhow::{Result, ensure};
use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};

/// A library that was loaded at several addresses becomes one mapping, at the first of them.
#[derive(Default)]
pub struct Merger {
    /// None until a profile has been added. Its lists are empty, but for the comments.
    merged: Option<Profile>,
    /// Keyed by the mapping moved to address 0, with its real start.
    mappings: IndexMap<Mapping, u64, RandomState>,
    functions: IndexSet<Function, RandomState>,
    locations: IndexSet<Location, RandomState>,
    label_sets: IndexSet<Labels, RandomState>,
    samples: DistinctSamples,
    recordings: u32,
}

impl Merger {
    /// Samples with no weight are dropped.
    pub fn add(&mut self, profile: Profile) -> Result<()> {
        self.add_header(&profile)?;
        let mappings: Vec<(u32, u64)> =
            profile.mappings.into_iter().map(|mapping| self.add_mapping(mapping)).collect();
        let functions = ids_in(&mut self.functions, profile.functions);
        let moved = |location: Location| {
            let mapping = location.mapping.map(|id| mappings[id as usize]);
            let line = |line: &Line| Line { function: functions[line.function as usize], ..*line };
            Location {
                mapping: mapping.map(|(id, _)| id),
                address: location.address.wrapping_add(mapping.map_or(0, |(_, shift)| shift)),
                lines: location.lines.iter().map(line).collect(),
            }
        };
        let locations = ids_in(&mut self.locations, profile.locations.into_iter().map(moved));
        let label_sets = ids_in(&mut self.label_sets, profile.label_sets);

        let (mut stack, mut moments) = (Vec::<LocationId>::new(), Vec::new());
        let renumbered = |moment: &Moment| Moment {
            recording: moment.recording.saturating_add(self.recordings),
            ..*moment
        };
        for sample in profile
            .samples
            .iter()
            .filter(|sample| sample.count != 0 || sample.value != 0 || !sample.moments.is_empty())
        {
            stack.clear();
            stack.extend(sample.stack.iter().map(|&id| locations[id as usize]));
            moments.clear();
            moments.extend(sample.moments.iter().map(renumbered));
            let labels = label_sets[sample.labels as usize];
            self.samples.add(Sample { stack: &stack, labels, moments: &moments, ..sample })?;
        }
        self.recordings = self.recordings.saturating_add(profile.samples.recordings());
        Ok(())
    }

    pub fn finish(self) -> Profile {
        let placed = |(mapping, start): (Mapping, u64)| Mapping {
            start,
            end: mapping.end.wrapping_add(start),
            ..mapping
        };
        Profile {
            mappings: self.mappings.into_iter().map(placed).collect(),
            functions: self.functions.into_iter().collect(),
            locations: self.locations.into_iter().collect(),
            label_sets: self.label_sets.into_iter().collect(),
            samples: self.samples.into_samples(),
            ..self.merged.unwrap_or_default()
        }
    }

    fn add_header(&mut self, profile: &Profile) -> Result<()> {
        let Profile { metric, period, started_ns, .. } = profile;
        let first = || Profile {
            metric: metric.clone(),
            period: *period,
            started_ns: *started_ns,
            ..Profile::default()
        };
        let merged = self.merged.get_or_insert_with(first);
        ensure!(
            merged.metric == *metric,
            "it measures {} in {}, and the profile before it {} in {}{}",
            metric.name,
            metric.unit,
            merged.metric.name,
            merged.metric.unit,
            metric.advice_on(&merged.metric)
        );
        // This is the finest of them. Each sample keeps its own value.
        merged.period = merged.period.min(*period);
        merged.started_ns =
            [merged.started_ns, *started_ns].into_iter().filter(|&time| time != 0).min().unwrap_or(0);
        merged.duration_ns = merged.duration_ns.saturating_add(profile.duration_ns);
        let comments: IndexSet<String> =
            merged.comments.drain(..).chain(profile.comments.iter().cloned()).collect();
        merged.comments.extend(comments);
        Ok(())
    }

    /// Returns its id, and how far its addresses move.
    fn add_mapping(&mut self, mapping: Mapping) -> (u32, u64) {
        let start = mapping.start;
        let entry =
            self.mappings.entry(Mapping { start: 0, end: mapping.end.wrapping_sub(start), ..mapping });
        (entry.index() as u32, entry.or_insert(start).wrapping_sub(start))
    }
}

fn ids_in<T: std::hash::Hash + Eq>(
    set: &mut IndexSet<T, RandomState>,
    items: impl IntoIterator<Item = T>,
) -> Vec<u32> {
    items.into_iter().map(|item| set.insert_full(item).0 as u32).collect()
}
