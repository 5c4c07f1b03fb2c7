//! Samples grouped by their labels.

use super::labels::{Attribute, PROCESS, THREAD};
use crate::profile::{Function, Labels, Line, Location, LocationId, Profile, Sample, Samples};
use anyhow::Result;
use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexSet;

#[derive(clap::Args)]
pub struct Grouping {
    /// Group the samples by a label. `process` and `thread` join those of the same name; `pid` and `tid` keep them apart. `state` is for wall time
    #[arg(long, value_name = "KEY", value_delimiter = ',')]
    pub(super) by: Vec<String>,
}

impl Grouping {
    /// The indices of each group's samples, under a title such as `process cc1, thread main`.
    /// With no grouping there is one group, whose title is empty.
    pub fn split(&self, profile: &Profile) -> Result<Vec<(String, Vec<usize>)>> {
        self.require_in(profile)?;
        let mut titles = IndexSet::<String, RandomState>::default();
        let group_of = |labels| titles.insert_full(self.titles(labels).collect::<Vec<_>>().join(", ")).0;
        let of_label_set: Vec<usize> = profile.label_sets.iter().map(group_of).collect();
        let mut groups: Vec<_> = titles.into_iter().map(|title| (title, Vec::new())).collect();
        for (index, sample) in profile.samples.iter().enumerate() {
            groups[of_label_set[sample.labels as usize]].1.push(index);
        }
        Ok(groups)
    }

    /// Puts a frame for each key at the root of every stack, which groups a flame graph.
    pub fn add_root_frames(&self, profile: &mut Profile) -> Result<()> {
        if self.by.is_empty() {
            return Ok(());
        }
        self.require_in(profile)?;
        let Profile { functions, locations, label_sets, .. } = profile;
        let mut frames = HashMap::<String, LocationId>::default();
        let mut frame_called = |title: String| {
            *frames.entry(title).or_insert_with_key(|title| {
                let lines = vec![Line { function: functions.len() as u32, number: 0 }];
                functions.push(Function { name: title.clone(), ..Function::default() });
                locations.push(Location { lines, ..Location::default() });
                locations.len() as LocationId - 1
            })
        };
        let roots: Vec<Vec<LocationId>> = label_sets
            .iter()
            .map(|labels| self.titles(labels).rev().map(&mut frame_called).collect())
            .collect();

        let mut samples = Samples::default();
        for sample in profile.samples.iter() {
            samples
                .push(Sample { stack: &[sample.stack, &roots[sample.labels as usize]].concat(), ..sample })?;
        }
        profile.samples = samples;
        Ok(())
    }

    fn require_in(&self, profile: &Profile) -> Result<()> {
        self.by.iter().try_for_each(|key| attribute(key).require_in(profile))
    }

    /// One for each key.
    fn titles(&self, labels: &Labels) -> impl DoubleEndedIterator<Item = String> {
        self.by.iter().map(|key| {
            let attribute = attribute(key);
            let (kind, mut values) = (attribute.name, attribute.values(labels));
            match (values.next(), values.next()) {
                (None, _) => format!("unknown {kind}"),
                (Some(name), Some(id)) if attribute.id == Some(key) => format!("{kind} {name} ({id})"),
                (Some(name), _) => format!("{kind} {name}"),
            }
        })
    }
}

fn attribute(key: &str) -> Attribute<'_> {
    let known = [PROCESS, THREAD].into_iter().find(|known| known.name == key || known.id == Some(key));
    known.unwrap_or(Attribute { name: key, id: None })
}
