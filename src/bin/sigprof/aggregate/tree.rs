//! Stacks merged by their common beginnings.

use crate::profile::NameId;
use foldhash::HashMap;

pub type NodeId = u32;

pub struct Node {
    /// Meaningless for the root.
    pub name: NameId,
    pub total: u64,
    /// The value of the stacks that end here.
    pub own: u64,
    pub children: Vec<NodeId>,
}

/// A node comes after its parent. Stacks can be deep, so walk it without recursion.
pub struct CallTree {
    nodes: Vec<Node>,
    child_named: HashMap<(NodeId, NameId), NodeId>,
}

impl CallTree {
    pub const ROOT: NodeId = 0;

    pub fn new() -> Self {
        Self {
            nodes: vec![Node { name: 0, total: 0, own: 0, children: Vec::new() }],
            child_named: HashMap::default(),
        }
    }

    pub fn add(&mut self, path: impl IntoIterator<Item = NameId>, value: u64) {
        let mut here = Self::ROOT;
        for name in path {
            let parent = &mut self.nodes[here as usize];
            parent.total += value;
            let next = self.child_named.len() as NodeId + 1;
            here = *self.child_named.entry((here, name)).or_insert(next);
            if here == next {
                parent.children.push(next);
                self.nodes.push(Node { name, total: 0, own: 0, children: Vec::new() });
            }
        }
        let end = &mut self.nodes[here as usize];
        (end.total, end.own) = (end.total + value, end.own + value);
    }

    /// The root comes first.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    pub fn node(&self, id: NodeId) -> &Node {
        &self.nodes[id as usize]
    }
}
