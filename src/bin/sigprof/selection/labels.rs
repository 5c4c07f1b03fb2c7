//! What the labels of a sample say about it.

use crate::profile::{Labels, PROCESS_ID, PROCESS_NAME, Profile, THREAD_ID, THREAD_NAME};
use crate::terminal::printable;
use anyhow::{Result, bail};
use std::collections::BTreeSet;

const MAX_LISTED_KEYS: usize = 20;

/// Something to filter or group by. Any label can be one, with its key as `name` and no `id`.
#[derive(Clone, Copy)]
pub struct Attribute<'a> {
    /// The key of the label that names it.
    pub name: &'a str,
    /// The key of the label that tells apart those of the same name.
    pub id: Option<&'a str>,
}

pub const PROCESS: Attribute = Attribute { name: PROCESS_NAME, id: Some(PROCESS_ID) };
pub const THREAD: Attribute = Attribute { name: THREAD_NAME, id: Some(THREAD_ID) };

impl Attribute<'_> {
    /// Its name and then its id, as far as the labels have them.
    pub fn values(self, labels: &Labels) -> impl Iterator<Item = String> {
        [Some(self.name), self.id].into_iter().filter_map(|key| Some(labels.get(key?)?.to_string()))
    }

    pub fn is_one_of(self, wanted: &[String], labels: &Labels) -> bool {
        self.values(labels).any(|value| wanted.contains(&value))
    }

    pub fn require_in(self, profile: &Profile) -> Result<()> {
        let is_there = profile.label_sets.iter().any(|labels| self.values(labels).next().is_some());
        if is_there || profile.is_empty() {
            return Ok(());
        }
        let keys: BTreeSet<_> =
            profile.label_sets.iter().flat_map(|labels| &labels.0).map(|(key, _)| printable(key)).collect();
        let remedy = match Vec::from_iter(keys.into_iter().take(MAX_LISTED_KEYS)).join(", ") {
            keys if keys.is_empty() => "a .pb.gz file from `sigprof record` does".into(),
            keys => format!("its labels are {keys}"),
        };
        bail!("the profile does not say which {} a sample is from; {remedy}", self.name)
    }
}
