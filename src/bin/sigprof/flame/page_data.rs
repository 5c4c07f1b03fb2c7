//! A graph as the page's data.

use super::graph::{Graph, Side};
use crate::profile::{CallTree, Labels, NodeId, PROCESS_NAME, THREAD_NAME};
use crate::shared::flame::{Data, Place, UNNAMED};
use foldhash::fast::RandomState;
use indexmap::IndexSet;

pub fn of<'a>(graph: &'a Graph) -> Data<'a> {
    let order = depth_first(&graph.tree);
    let mut positions = vec![0; order.len()];
    for (position, &(node, _)) in order.iter().enumerate() {
        positions[node as usize] = position as u32;
    }
    let node_names: Vec<_> = order.iter().map(|&(node, _)| graph.tree.node(node).name).collect();
    let caller_distances: Vec<_> =
        order.iter().map(|&(node, caller)| positions[node as usize] - positions[caller as usize]).collect();

    let mut places = IndexSet::<Place, RandomState>::default();
    let flatten = |side: &Side| {
        let mut ids = vec![None; side.label_sets.len()];
        let mut numbers = Vec::new();
        for weight in &side.weights {
            let labels = weight.labels as usize;
            let add = || places.insert_full(place(&side.label_sets[labels], graph.is_diff())).0;
            let id = *ids[labels].get_or_insert_with(add);
            numbers.extend([positions[weight.node as usize] as u64, id as u64, weight.value]);
        }
        numbers
    };
    let sides: Vec<_> = graph.sides.iter().map(flatten).collect();

    let (metric, unit, names) = (&graph.metric.name, &graph.metric.unit, graph.names().collect());
    Data { metric, unit, names, node_names, caller_distances, places: Vec::from_iter(places), sides }
}

/// Each node with its caller, and followed at once by all that it calls.
fn depth_first(tree: &CallTree) -> Vec<(NodeId, NodeId)> {
    let mut order = Vec::new();
    let mut waiting = vec![(CallTree::ROOT, CallTree::ROOT)];
    while let Some((node, caller)) = waiting.pop() {
        order.push((node, caller));
        waiting.extend(tree.node(node).children.iter().map(|&callee| (callee, node)));
    }
    order
}

/// Ids differ from run to run, so a diff goes by names alone.
fn place(labels: &Labels, is_diff: bool) -> Place {
    let name = |key| labels.get(key).map(ToString::to_string);
    let (process, thread) = (name(PROCESS_NAME), name(THREAD_NAME));
    let parts = if is_diff {
        [process.clone(), process, thread.clone(), thread]
    } else {
        [process, labels.process(), thread, labels.thread()]
    };
    parts.map(|part| part.unwrap_or_else(|| UNNAMED.into()))
}
