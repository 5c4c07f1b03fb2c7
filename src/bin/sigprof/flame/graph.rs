//! What the picture shows: one call tree by function name, from one profile or from two.

use crate::aggregate::{CallTree, NodeId};
use crate::profile::flame::{ROOT_NAME, title};
use crate::profile::{Metric, NameId, Names, Profile};
use foldhash::fast::RandomState;
use indexmap::IndexSet;

pub struct Graph<'a> {
    pub metric: &'a Metric,
    /// Only those that some stack uses.
    names: IndexSet<String, RandomState>,
    /// In a diff it holds the sum of both profiles, so that a stack of either has a width.
    pub tree: CallTree,
    /// In a diff, the earlier profile's part of each node's total. Nodes past the end are new.
    totals_before: Vec<u64>,
}

impl<'a> Graph<'a> {
    pub fn of(profile: &'a Profile) -> Self {
        let (metric, names) = (profile.metric(), IndexSet::default());
        let mut graph = Self { metric, names, tree: CallTree::new(), totals_before: Vec::new() };
        graph.add(profile);
        graph
    }

    pub fn of_change(before: &'a Profile, after: &Profile) -> Self {
        let mut graph = Self::of(before);
        graph.totals_before = graph.tree.nodes().iter().map(|node| node.total).collect();
        graph.add(after);
        graph
    }

    fn add(&mut self, profile: &Profile) {
        let names = Names::of(profile);
        let mut shared_ids = vec![None; names.len()];
        let mut shared_id = |id: NameId| {
            *shared_ids[id as usize]
                .get_or_insert_with(|| self.names.insert_full(names.name(id).into()).0 as NameId)
        };
        for sample in profile.samples.iter().filter(|sample| sample.value() != 0) {
            self.tree.add(names.frames(sample.stack).rev().map(&mut shared_id), sample.value());
        }
    }

    pub fn is_diff(&self) -> bool {
        !self.totals_before.is_empty()
    }

    pub fn title(&self) -> &'static str {
        title(self.is_diff())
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
