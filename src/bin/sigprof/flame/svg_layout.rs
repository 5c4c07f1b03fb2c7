//! Chooses the frames of the picture and places them. The limits bound its size for any profile.

use super::graph::Graph;
use crate::profile::{CallTree, NodeId};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

pub const MAX_DEPTH: usize = 500;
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
    pub is_too_deep: bool,
    pub is_too_large: bool,
}

impl Layout {
    /// Takes the widest frames first. No frame is wider than its caller, so none is left floating.
    pub fn of(graph: &Graph) -> Self {
        let total_of = |node| graph.tree.node(node).total;
        let total = total_of(CallTree::ROOT);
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
            if frame.depth == MAX_DEPTH {
                layout.is_too_deep |= !callees.is_empty();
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
