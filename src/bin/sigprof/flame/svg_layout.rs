//! Chooses the frames of the picture and places them. The limits bound its size for any profile.

use super::graph::Graph;
use crate::aggregate::{CallTree, NodeId};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

pub const MAX_FRAMES: usize = 10_000;
/// A quarter of a pixel.
const MIN_SHARE: f64 = 1.0 / 4800.0;

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Frame {
    pub depth: usize,
    /// The value to its left.
    pub start: u64,
    pub node: NodeId,
}

#[derive(Default)]
pub struct Layout {
    /// By depth, then from the left.
    pub frames: Vec<Frame>,
    /// The last level, if deeper frames were left out.
    pub cut_at_depth: Option<usize>,
    pub is_too_large: bool,
}

impl Layout {
    /// Takes the widest frames first. No frame is wider than its caller, so none is left floating.
    pub fn of(graph: &Graph) -> Self {
        let total_of = |node| graph.tree.node(node).total;
        let total = total_of(CallTree::ROOT);
        let max_depth = max_depth(&graph.tree);
        let mut layout = Self::default();
        let mut waiting = BinaryHeap::new();
        if total != 0 {
            waiting.push((total, Reverse(Frame { depth: 0, start: 0, node: CallTree::ROOT })));
        }
        while layout.frames.len() < MAX_FRAMES
            && let Some((_, Reverse(frame))) = waiting.pop()
        {
            let mut callees = graph.tree.node(frame.node).children.clone();
            callees.retain(|&node| total_of(node) as f64 >= total as f64 * MIN_SHARE);
            if frame.depth == max_depth && !callees.is_empty() {
                layout.cut_at_depth = Some(max_depth);
                callees.clear();
            }
            callees.sort_by_key(|&node| (Reverse(total_of(node)), graph.name_of(node)));
            let mut start = frame.start;
            for node in callees {
                waiting.push((total_of(node), Reverse(Frame { depth: frame.depth + 1, start, node })));
                start += total_of(node);
            }
            layout.frames.push(frame);
        }
        layout.is_too_large = !waiting.is_empty();
        layout.frames.sort();
        layout
    }
}

/// A little past the deepest frame with room for a name, or one thin spike would leave most of the picture blank.
fn max_depth(tree: &CallTree) -> usize {
    let min_total = tree.node(CallTree::ROOT).total.div_ceil(33);
    let wide_callees = |level: &Vec<NodeId>| {
        let callees = level.iter().flat_map(|&node| &tree.node(node).children).copied();
        let wide: Vec<_> = callees.filter(|&node| tree.node(node).total >= min_total).collect();
        (!wide.is_empty()).then_some(wide)
    };
    let wide_levels = std::iter::successors(Some(vec![CallTree::ROOT]), wide_callees).count();
    (wide_levels + 10).clamp(60, 500)
}
