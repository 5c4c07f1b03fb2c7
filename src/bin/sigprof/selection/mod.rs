//! Which samples a command looks at, and how it groups them.

mod groups;
mod labels;
mod pattern;

pub use groups::Grouping;

use crate::aggregate::Pick;
use crate::profile::{Names, Profile, Sample, Samples};
use anyhow::Result;
use labels::{Attribute, PROCESS, THREAD};
use pattern::Pattern;
use std::collections::BTreeMap;

/// A sample must pass every kind of filter. The values of one kind are alternatives.
#[derive(clap::Args)]
#[command(next_help_heading = "Selection")]
pub struct Selection {
    /// The event or sample type to read, such as page-faults, inuse_space, delay, or intel_pt for a trace [default: the first; `convert` keeps all if the format holds them]
    #[arg(long, value_name = "NAME")]
    event: Option<String>,
    /// Keep only stacks with a matching function. PATTERN is part of a name, or else a regular expression
    #[arg(long, value_name = "PATTERN")]
    focus: Vec<String>,
    /// Drop stacks with a matching function
    #[arg(long, value_name = "PATTERN")]
    ignore: Vec<String>,
    /// Keep only the threads with this name or id
    #[arg(long, value_name = "NAME|TID")]
    thread: Vec<String>,
    /// Keep only the processes with this name or id
    #[arg(long, value_name = "NAME|PID")]
    process: Vec<String>,
    /// Keep only the samples with this label. Values of one key are alternatives
    #[arg(long, value_name = "KEY=VALUE", value_parser = key_and_value)]
    label: Vec<(String, String)>,
    #[command(flatten)]
    pub grouping: Grouping,
}

/// A selection whose patterns have been interpreted.
pub struct Filter<'a> {
    focus: Vec<Pattern>,
    ignore: Vec<Pattern>,
    labels: Vec<(Attribute<'a>, Vec<String>)>,
}

fn key_and_value(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) =
        text.split_once('=').filter(|(key, _)| !key.is_empty()).ok_or("give one like route=/search")?;
    Ok((key.into(), value.into()))
}

impl Selection {
    pub fn event_or<'a>(&'a self, default: Pick<'a>) -> Pick<'a> {
        self.event.as_deref().map_or(default, Pick::Named)
    }

    /// It neither filters nor groups.
    pub fn is_whole(&self) -> bool {
        let lists = [&self.focus, &self.ignore, &self.thread, &self.process, &self.grouping.by];
        self.label.is_empty() && lists.iter().all(|list| list.is_empty())
    }

    /// A pattern means the same in all of `profiles`.
    pub fn filter(&self, profiles: &[&Profile]) -> Result<Filter<'_>> {
        let has_patterns = !(self.focus.is_empty() && self.ignore.is_empty());
        let names: Vec<Names> =
            profiles.iter().filter(|_| has_patterns).map(|profile| Names::of(profile)).collect();
        let patterns =
            |texts: &[String]| texts.iter().map(|text| Pattern::new(text, &names)).collect::<Result<_>>();
        let mut by_key = BTreeMap::<&str, Vec<String>>::new();
        self.label.iter().for_each(|(key, value)| by_key.entry(key).or_default().push(value.clone()));
        let others = by_key.into_iter().map(|(name, values)| (Attribute { name, id: None }, values));
        let labels =
            [(THREAD, self.thread.clone()), (PROCESS, self.process.clone())].into_iter().chain(others);
        Ok(Filter {
            focus: patterns(&self.focus)?,
            ignore: patterns(&self.ignore)?,
            labels: labels.filter(|(_, values)| !values.is_empty()).collect(),
        })
    }
}

impl Filter<'_> {
    pub fn keeps_all(&self) -> bool {
        self.focus.is_empty() && self.ignore.is_empty() && self.labels.is_empty()
    }

    /// Drops the samples that do not pass.
    pub fn apply(&self, profile: &mut Profile) -> Result<()> {
        if self.keeps_all() {
            return Ok(());
        }
        for (attribute, _) in &self.labels {
            attribute.require_in(profile)?;
        }
        let passes =
            |labels| self.labels.iter().all(|(attribute, values)| attribute.is_one_of(values, labels));
        let wanted_labels: Vec<bool> = profile.label_sets.iter().map(passes).collect();
        let names = Names::of(profile);
        let [focused, ignored] = [&self.focus, &self.ignore]
            .map(|patterns| pattern::matching_locations(patterns, profile, &names));

        let is_kept = |sample: &Sample| {
            let meets = |matches: &[bool]| sample.stack.iter().any(|&location| matches[location as usize]);
            wanted_labels[sample.labels as usize]
                && (self.focus.is_empty() || meets(&focused))
                && (self.ignore.is_empty() || !meets(&ignored))
        };
        let mut kept = Samples::default();
        profile.samples.iter().filter(is_kept).try_for_each(|sample| kept.push(sample))?;
        profile.samples = kept;
        Ok(())
    }

    /// What to say when no sample is left.
    pub fn why_empty(&self) -> &'static str {
        if self.keeps_all() { "the profile has no samples" } else { "no samples match the filters" }
    }
}
