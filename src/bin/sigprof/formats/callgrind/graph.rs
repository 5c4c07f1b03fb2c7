//! Sums stacks into the costs of lines and of calls.
//!
//! Readers take a function's inclusive cost from the calls to it. So that recursion does not multiply
//! that, a sample's value goes only to the outermost call of each function.

use crate::formats::{NO_STACK, one_line};
use crate::profile::{Location, MappingId, Profile, SampleTypes};
use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexSet;

const NO_FILE: &str = "???";
const ROOT: &str = "[root]";

/// A line of a function.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct FunctionLine {
    pub function: u32,
    pub line: u32,
}

#[derive(Default)]
pub struct Cost {
    pub samples: u64,
    /// One for each of the graph's events.
    pub values: Vec<u64>,
}

#[derive(Default)]
pub struct Graph {
    pub files: IndexSet<String, RandomState>,
    /// Each has the index of its file, and its name. All text is ready to be written.
    pub functions: IndexSet<(usize, String), RandomState>,
    /// Where each function was first seen.
    pub mappings: Vec<Option<MappingId>>,
    /// By line and callee. With no callee, it is the cost of the line itself.
    pub costs: HashMap<(FunctionLine, Option<u32>), Cost>,
}

impl Graph {
    /// `events` are the indices of the sample types that become costs.
    pub fn of(profile: &Profile, events: &[usize]) -> Self {
        let mut graph = Self::default();
        let mut known = vec![None; profile.functions.len()];
        let lines: Vec<Vec<FunctionLine>> =
            profile.locations.iter().map(|location| graph.lines(profile, location, &mut known)).collect();
        let [root, no_stack] =
            [ROOT, NO_STACK].map(|name| FunctionLine { function: graph.function("", name, None), line: 0 });

        let mut last_sample_in = vec![usize::MAX; graph.functions.len()];
        let mut entries: HashMap<u32, Cost> = HashMap::default();
        let counts = sample_counts(&profile.types, events);
        let mut cost = Cost::default();
        for (index, sample) in profile.samples.iter().enumerate() {
            cost.values.clear();
            cost.values.extend(events.iter().map(|&event| sample.values[event]));
            if cost.values.iter().all(|&value| value == 0) {
                continue;
            }
            cost.samples = counts.iter().fold(0, |sum, &count| sample.values[count].saturating_add(sum));
            let mut path = sample.stack.iter().rev().flat_map(|&location| &lines[location as usize]);
            let mut caller = *path.next().unwrap_or(&no_stack);
            entries.entry(caller.function).or_default().add(&cost, true);
            last_sample_in[caller.function as usize] = index;
            for &callee in path {
                let is_outermost =
                    std::mem::replace(&mut last_sample_in[callee.function as usize], index) != index;
                graph.costs.entry((caller, Some(callee.function))).or_default().add(&cost, is_outermost);
                caller = callee;
            }
            graph.costs.entry((caller, None)).or_default().add(&cost, true);
        }
        // A function that is called, and also begins stacks, needs a caller for those too.
        if graph.costs.keys().any(|(_, callee)| callee.is_some_and(|callee| entries.contains_key(&callee))) {
            graph.costs.extend(entries.into_iter().map(|(function, cost)| ((root, Some(function)), cost)));
        }
        graph
    }

    /// Outermost first. `known` has our id for each of the profile's functions that has one yet.
    fn lines(
        &mut self,
        profile: &Profile,
        location: &Location,
        known: &mut [Option<u32>],
    ) -> Vec<FunctionLine> {
        if location.lines.is_empty() {
            let function = self.function("", &profile.address_name(location), location.mapping);
            return vec![FunctionLine { function, line: 0 }];
        }
        let lines = location.lines.iter().rev().map(|line| {
            let (index, function) = (line.function as usize, &profile.functions[line.function as usize]);
            let add = || self.function(&function.file, &function.name, location.mapping);
            FunctionLine { function: *known[index].get_or_insert_with(add), line: line.number }
        });
        lines.collect()
    }

    fn function(&mut self, file: &str, name: &str, mapping: Option<MappingId>) -> u32 {
        let file = if file.is_empty() { NO_FILE.into() } else { one_line(file) };
        let (index, is_new) = self.functions.insert_full((self.files.insert_full(file).0, one_line(name)));
        self.mappings.extend(is_new.then_some(mapping));
        index as u32
    }
}

/// The indices of the sample types that add up to the number of samples. Other writers' files may have only an estimate.
fn sample_counts(types: &SampleTypes, events: &[usize]) -> Vec<usize> {
    let own: Vec<usize> = events.iter().filter_map(|&event| types.count_of(event)).collect();
    let nearest = types.list[..=types.default].iter().rposition(|metric| metric.unit == "count");
    if own.is_empty() { Vec::from_iter(nearest) } else { own }
}

impl Cost {
    fn add(&mut self, more: &Self, with_values: bool) {
        self.samples = self.samples.saturating_add(more.samples);
        self.values.resize(more.values.len(), 0);
        if with_values {
            self.values.iter_mut().zip(&more.values).for_each(|(sum, value)| *sum += value);
        }
    }
}
