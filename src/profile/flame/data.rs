//! Builds the call tree that the page's script reads. `page/data.js` describes the fields.
//!
//! It sorts the stacks and needs no index of the tree, because the endpoint runs it in the host's memory.

use crate::profile::{Labels, LocationId, Metric, Names, PROCESS_NAME, Profile, THREAD_NAME};
use std::cmp::Ordering;
use std::collections::HashMap;
use std::hash::Hash;

/// What the page's menus call a thread: its process by name and by name with id, then itself likewise.
pub type ThreadTitles = [String; 4];
const UNNAMED: &str = "(unnamed)";

pub struct Data<'a> {
    pub metric: &'a Metric,
    pub names: Vec<String>,
    pub node_names: Vec<u32>,
    pub caller_distances: Vec<u32>,
    pub threads: Vec<ThreadTitles>,
    /// For each profile, the node, the thread and the value of each sample.
    pub sides: Vec<Vec<u64>>,
}

/// One of the profiles, with the page's id for each name and label set that a shown sample has.
struct Side<'a> {
    profile: &'a Profile,
    names: Names,
    name_ids: Vec<Option<u32>>,
    thread_ids: Vec<Option<u32>>,
}

impl<'a> Data<'a> {
    pub fn of(profiles: &[&'a Profile]) -> Self {
        let (mut names, mut threads, is_diff) = (HashMap::new(), HashMap::new(), profiles.len() == 2);
        let sides: Vec<Side> =
            profiles.iter().map(|profile| Side::new(profile, &mut names, &mut threads, is_diff)).collect();
        let mut data = Self {
            metric: profiles[0].metric(),
            names: by_id(names),
            node_names: vec![0],
            caller_distances: vec![0],
            threads: by_id(threads),
            sides: vec![Vec::new(); sides.len()],
        };
        data.add_nodes(&sides);
        data
    }

    fn add_nodes(&mut self, sides: &[Side]) {
        let mut order = Vec::new();
        for (number, side) in sides.iter().enumerate() {
            order.extend(side.shown().map(|index| (number, index)));
        }
        // In this order, each node is followed at once by all that it calls.
        order.sort_unstable_by(|&one, &other| compare(sides, one, other));

        // The nodes from the root to the end of the last stack.
        let mut path: Vec<u32> = vec![0];
        for (number, index) in order {
            let side = &sides[number];
            let (sample, mut depth) = (side.profile.samples.get(index), 0);
            for name in side.frames(sample.stack) {
                depth += 1;
                if path.get(depth).is_none_or(|&node| self.node_names[node as usize] != name) {
                    let node = self.node_names.len() as u32;
                    self.node_names.push(name);
                    self.caller_distances.push(node - path[depth - 1]);
                    path.truncate(depth);
                    path.push(node);
                }
            }
            let thread = side.thread_ids[sample.labels as usize].unwrap_or_default();
            self.sides[number].extend([
                path[depth].into(),
                thread.into(),
                sample.values[side.profile.types.default],
            ]);
        }
    }
}

impl<'a> Side<'a> {
    fn new(
        profile: &'a Profile,
        all_names: &mut HashMap<String, u32>,
        all_threads: &mut HashMap<ThreadTitles, u32>,
        is_diff: bool,
    ) -> Self {
        let names = Names::of(profile);
        let (mut name_ids, mut thread_ids) = (vec![None; names.len()], vec![None; profile.label_sets.len()]);
        let side = Self { profile, names, name_ids: Vec::new(), thread_ids: Vec::new() };
        for sample in side.shown().map(|index| profile.samples.get(index)) {
            for name in side.names.frames(sample.stack) {
                name_ids[name as usize].get_or_insert_with(|| id_in(all_names, side.names.name(name).into()));
            }
            let labels = sample.labels as usize;
            thread_ids[labels]
                .get_or_insert_with(|| id_in(all_threads, titles(&profile.label_sets[labels], is_diff)));
        }
        Self { name_ids, thread_ids, ..side }
    }

    /// The indices of the samples that have a width.
    fn shown(&self) -> impl Iterator<Item = usize> {
        let Profile { samples, types, .. } = self.profile;
        (0..samples.len()).filter(|&index| samples.get(index).values[types.default] != 0)
    }

    /// Root first.
    fn frames<'s>(&'s self, stack: &'s [LocationId]) -> impl Iterator<Item = u32> + 's {
        self.names.frames(stack).rev().map(|name| self.name_ids[name as usize].unwrap_or_default())
    }
}

/// Orders two samples, each a side and an index, by their names from the root.
fn compare(sides: &[Side], one: (usize, usize), other: (usize, usize)) -> Ordering {
    let [a, b] = [one, other].map(|(side, index)| sides[side].profile.samples.get(index).stack);
    // Equal locations of one profile have equal names, and are much faster to compare.
    let is_same = |(a, b): &(_, _)| one.0 == other.0 && a == b;
    let common = a.iter().rev().zip(b.iter().rev()).take_while(is_same).count();
    sides[one.0].frames(&a[..a.len() - common]).cmp(sides[other.0].frames(&b[..b.len() - common]))
}

/// Ids differ from run to run, so a diff goes by names alone.
fn titles(labels: &Labels, is_diff: bool) -> ThreadTitles {
    let name = |key| labels.get(key).map(ToString::to_string);
    let (process, thread) = (name(PROCESS_NAME), name(THREAD_NAME));
    let parts = if is_diff {
        [process.clone(), process, thread.clone(), thread]
    } else {
        [process, labels.process(), thread, labels.thread()]
    };
    parts.map(|part| part.unwrap_or_else(|| UNNAMED.into()))
}

fn id_in<T: Eq + Hash>(ids: &mut HashMap<T, u32>, item: T) -> u32 {
    let next = ids.len() as u32;
    *ids.entry(item).or_insert(next)
}

fn by_id<T>(ids: HashMap<T, u32>) -> Vec<T> {
    let mut items = Vec::from_iter(ids);
    items.sort_unstable_by_key(|&(_, id)| id);
    items.into_iter().map(|(item, _)| item).collect()
}
