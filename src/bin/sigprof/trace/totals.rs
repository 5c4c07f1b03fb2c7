//! Adds a trace up to a profile, in which each instruction is a sample.

use super::decoder::Decoder;
use super::functions::FunctionId;
use super::stacks::{Change, Survey};
use crate::profile::{LabelsId, Line, Location, Metric, Profile, Sample, SampleTypes};
use anyhow::Result;
use foldhash::fast::RandomState;
use indexmap::IndexMap;

/// A stack, by its caller's stack and its innermost function.
type Tree = IndexMap<(Caller, FunctionId), Total, RandomState>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Caller {
    Thread(LabelsId),
    Stack(usize),
}

#[derive(Default)]
struct Total {
    time_ns: u64,
    instructions: u64,
}

#[derive(Default)]
struct Thread {
    /// Indices into the tree, root first.
    stacks: Vec<usize>,
    is_paused: bool,
    counted: Total,
}

/// `admit` is told the depth of each new stack, and may refuse it.
pub fn profile(decoder: &mut Decoder, mut admit: impl FnMut(usize) -> Result<()>) -> Result<Profile> {
    let survey = Survey::take(decoder)?;
    let mut threads: Vec<Thread> = survey.tasks().map(|_| Thread::default()).collect();
    let (mut tree, mut first_ns, mut last_ns) = (Tree::default(), u64::MAX, 0);
    survey.replay(decoder, |step| {
        let thread = &mut threads[step.thread];
        if let Some(&stack) = thread.stacks.last().filter(|_| !thread.is_paused) {
            tree[stack].time_ns += step.time_ns - thread.counted.time_ns;
            tree[stack].instructions += step.instructions - thread.counted.instructions;
        }
        thread.counted = Total { time_ns: step.time_ns, instructions: step.instructions };
        match step.change {
            Change::Enter(function) => {
                let caller = thread.stacks.last().copied().map(Caller::Stack);
                let entry = tree.entry((caller.unwrap_or(Caller::Thread(step.thread as LabelsId)), function));
                thread.stacks.push(entry.index());
                if let indexmap::map::Entry::Vacant(entry) = entry {
                    admit(thread.stacks.len())?;
                    entry.insert(Total::default());
                }
                first_ns = first_ns.min(step.time_ns);
            }
            Change::Leave => (_, last_ns) = (thread.stacks.pop(), last_ns.max(step.time_ns)),
            change => thread.is_paused = matches!(change, Change::Pause(_)),
        }
        Ok(())
    })?;

    let instructions = Metric::new("instructions", "count");
    let location = |function| Location { lines: vec![Line { function, number: 0 }], ..Location::default() };
    let mut profile = Profile {
        types: SampleTypes::of_event(if survey.has_times { Metric::cpu() } else { instructions }, 0),
        started_ns: decoder.recording.started_ns,
        duration_ns: if survey.has_times { last_ns.saturating_sub(first_ns) } else { 0 },
        functions: decoder.functions().iter().cloned().collect(),
        locations: (0..decoder.functions().iter().len() as FunctionId).map(location).collect(),
        label_sets: survey.tasks().map(|task| decoder.labels(task)).collect(),
        ..Profile::default()
    };
    for (&(mut caller, function), total) in tree.iter().filter(|(_, it)| it.instructions | it.time_ns != 0) {
        let mut stack = vec![function];
        let labels = loop {
            match caller {
                Caller::Thread(labels) => break labels,
                Caller::Stack(index) => {
                    let (&(next, function), _) = tree.get_index(index).expect("a caller is in the tree");
                    stack.push(function);
                    caller = next;
                }
            }
        };
        let values = &[total.instructions, total.time_ns];
        profile.samples.push(Sample { stack: &stack, labels, values, moments: &[] })?;
    }
    Ok(profile)
}
