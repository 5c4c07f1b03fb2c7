//! What a flame graph shows: one call tree by function name, from one profile or from two.

use crate::profile::{CallTree, Labels, LabelsId, Metric, NameId, Names, NodeId, Profile};
use crate::shared::flame::{ROOT_NAME, title};
use foldhash::fast::RandomState;
use indexmap::IndexSet;

/// A sample, by the node at which its stack ends.
pub struct Weight {
    pub node: NodeId,
    pub labels: LabelsId,
    pub value: u64,
}

pub struct Side<'a> {
    pub label_sets: &'a [Labels],
    pub weights: Vec<Weight>,
}

pub struct Graph<'a> {
    pub metric: &'a Metric,
    /// Only those that some stack uses.
    names: IndexSet<String, RandomState>,
    /// In a diff it holds the sum of both profiles, so that a stack of either has a width.
    pub tree: CallTree,
    /// The profile, or the one before and the one after.
    pub sides: Vec<Side<'a>>,
    /// The earlier profile's part of each node's total. Nodes past the end are new.
    totals_before: Vec<u64>,
}

impl<'a> Graph<'a> {
    pub fn of(profile: &'a Profile) -> Self {
        let mut graph = Self {
            metric: &profile.metric,
            names: IndexSet::default(),
            tree: CallTree::new(),
            sides: Vec::new(),
            totals_before: Vec::new(),
        };
        graph.add(profile);
        graph
    }

    pub fn of_change(before: &'a Profile, after: &'a Profile) -> Self {
        let mut graph = Self::of(before);
        let last = graph.sides[0].weights.iter().map(|weight| weight.node).max().unwrap_or(CallTree::ROOT);
        graph.totals_before = (0..=last).map(|node| graph.tree.node(node).total).collect();
        graph.add(after);
        graph
    }

    fn add(&mut self, profile: &'a Profile) {
        let names = Names::of(profile);
        let mut shared_ids = vec![None; names.len()];
        let mut shared_id = |id: NameId| {
            *shared_ids[id as usize]
                .get_or_insert_with(|| self.names.insert_full(names.name(id).into()).0 as NameId)
        };
        let weights = profile.samples.iter().filter(|sample| sample.value != 0).map(|sample| Weight {
            node: self.tree.add(names.frames(sample.stack).rev().map(&mut shared_id), sample.value),
            labels: sample.labels,
            value: sample.value,
        });
        self.sides.push(Side { label_sets: &profile.label_sets, weights: weights.collect() });
    }

    pub fn is_diff(&self) -> bool {
        self.sides.len() == 2
    }

    pub fn title(&self) -> &'static str {
        title(self.is_diff())
    }

    /// In the order of their ids.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.names.iter().map(String::as_str)
    }

    pub fn name_of(&self, node: NodeId) -> &str {
        if node == CallTree::ROOT { ROOT_NAME } else { &self.names[self.tree.node(node).name as usize] }
    }

    /// A node's totals. Outside a diff, the first is 0.
    pub fn before_and_after(&self, node: NodeId) -> (u64, u64) {
        let before = self.totals_before.get(node as usize).copied().unwrap_or(0);
        (before, self.tree.node(node).total - before)
    }
}
