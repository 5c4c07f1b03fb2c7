//! The call tree, from the roots down.

use super::Table;
use super::columns::{Limit, Scale, write_left_out};
use crate::aggregate::{CallTree, NodeId};
use crate::profile::{Names, Profile};
use crate::terminal::{Progress, printable};
use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap};
use std::io::{self, Write};

/// By default a call is shown if it has one part in this many of its tree.
const SMALLEST_SHARE: u64 = 200;
/// It leaves room for a stack of the library's default depth.
const DEFAULT_ROWS: usize = 2000;
/// Indentation starts again after this many levels, or the output would grow with the square of the depth.
const INDENTED_LEVELS: usize = 32;

pub struct Tree<'a> {
    profile: &'a Profile,
    scale: &'a Scale,
    names: Names,
}

impl<'a> Tree<'a> {
    pub fn new(profile: &'a Profile, scale: &'a Scale) -> Self {
        Self { profile, scale, names: Names::of(profile) }
    }

    fn build(&self, samples: &[usize]) -> CallTree {
        let _progress = Progress::start("building the call tree");
        let mut tree = CallTree::new();
        for sample in samples.iter().map(|&index| self.profile.samples.get(index)) {
            let weight = self.scale.weight(sample);
            if weight != 0 {
                tree.add(self.names.frames(sample.stack).rev(), weight);
            }
        }
        tree
    }

    /// Greater for the call that comes first.
    fn rank(&self, tree: &CallTree, id: NodeId) -> (u64, Reverse<&str>) {
        (tree.node(id).total, Reverse(self.names.name(tree.node(id).name)))
    }

    /// The heaviest calls, each with all its callers.
    fn choose(&self, tree: &CallTree, limit: Option<usize>) -> BTreeSet<NodeId> {
        let (rows, least) = match limit {
            None => (DEFAULT_ROWS, tree.node(CallTree::ROOT).total.div_ceil(SMALLEST_SHARE)),
            asked => (Limit::of(asked).0, 0),
        };
        let callees = |id: NodeId| {
            let heavy = tree.node(id).children.iter().filter(|&&child| tree.node(child).total >= least);
            heavy.map(|&child| (self.rank(tree, child), child))
        };
        let (mut chosen, mut candidates) = (BTreeSet::new(), BinaryHeap::from_iter(callees(CallTree::ROOT)));
        while chosen.len() < rows
            && let Some((_, id)) = candidates.pop()
        {
            chosen.insert(id);
            candidates.extend(callees(id));
        }
        chosen
    }
}

impl Table for Tree<'_> {
    fn write(&mut self, samples: &[usize], limit: Option<usize>, out: &mut dyn Write) -> io::Result<()> {
        // The progress line would erase half a row.
        out.flush()?;
        let tree = self.build(samples);
        let chosen = self.choose(&tree, limit);
        let push_callees = |pending: &mut Vec<(NodeId, usize)>, id: NodeId, depth: usize| {
            let first = pending.len();
            let shown = tree.node(id).children.iter().filter(|child| chosen.contains(child));
            pending.extend(shown.map(|&child| (child, depth)));
            pending[first..].sort_unstable_by_key(|&(child, _)| self.rank(&tree, child));
        };

        writeln!(out, "{}function", self.scale.headings(["total", "self"]))?;
        let mut pending = Vec::new();
        push_callees(&mut pending, CallTree::ROOT, 0);
        while let Some((id, depth)) = pending.pop() {
            let node = tree.node(id);
            write!(
                out,
                "{}{}",
                self.scale.cells([node.total, node.own]),
                "  ".repeat(depth % INDENTED_LEVELS)
            )?;
            if depth >= INDENTED_LEVELS {
                write!(out, "[{depth}] ")?;
            }
            writeln!(out, "{}", printable(self.names.name(node.name)))?;
            push_callees(&mut pending, id, depth + 1);
        }
        write_left_out(tree.nodes().len() - 1 - chosen.len(), "call", "calls", out)
    }
}
