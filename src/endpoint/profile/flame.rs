//! The flame graph's page.

use super::named::Named;
use crate::session::taps::Recording;
use crate::shared::flame::{self, Data, Place, UNNAMED};
use std::collections::HashMap;

pub fn page(recording: &Recording, mut named: Named) -> String {
    let (mut names, mut name_ids) = (Vec::new(), HashMap::new());
    let name_id = |location| {
        *name_ids.entry(named.function(location).name).or_insert_with_key(|name| {
            names.push(name.clone());
            names.len() as u32 - 1
        })
    };
    let of_location: Vec<u32> = named.locations.iter().map(name_id).collect();
    named.samples.retain(|sample| sample.weight.value != 0);
    for sample in &mut named.samples {
        sample.stack.reverse();
        sample.stack.iter_mut().for_each(|frame| *frame = of_location[*frame as usize]);
    }
    // In this order, each node is followed at once by all that it calls.
    named.samples.sort_unstable_by(|one, other| one.stack.cmp(&other.stack));

    let mut data = Data {
        metric: &recording.metric,
        unit: recording.shape.unit.name(),
        names: names.iter().map(|name| &**name).collect(),
        node_names: vec![0],
        caller_distances: vec![0],
        ..Data::default()
    };
    let (mut weights, mut places) = (Vec::new(), HashMap::new());
    // The nodes from the root to the end of the last stack.
    let (mut path, mut last) = (vec![0], &[][..]);
    for sample in &named.samples {
        let common = sample.stack.iter().zip(last).take_while(|(one, other)| one == other).count();
        path.truncate(common + 1);
        for &name in &sample.stack[common..] {
            let node = data.node_names.len() as u32;
            data.node_names.push(name);
            data.caller_distances.push(node - path[path.len() - 1]);
            path.push(node);
        }
        let place = *places.entry((sample.whose.tid, &sample.thread_name)).or_insert_with(|| {
            data.places.push(place(&named.program_name, &sample.thread_name, sample.whose.tid));
            data.places.len() as u64 - 1
        });
        weights.extend([path[path.len() - 1].into(), place, sample.weight.value]);
        last = &sample.stack;
    }
    data.sides.push(weights);
    flame::page(&data)
}

fn place(program: &str, thread: &str, tid: i32) -> Place {
    let both = |name: &str, id: u32| match (name, id) {
        ("", 0) => [UNNAMED.into(), UNNAMED.into()],
        ("", id) => [UNNAMED.into(), id.to_string()],
        (name, id) => [name.into(), format!("{name} ({id})")],
    };
    let ([process, process_with_id], [thread, thread_with_id]) =
        (both(program, std::process::id()), both(thread, tid as u32));
    [process, process_with_id, thread, thread_with_id]
}
