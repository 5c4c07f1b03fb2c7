//! The two readings.

use super::pace::Pace;
use super::stack::{Change, Stack};
use crate::perf::record::Task;
use crate::trace::decoder::Decoder;
use crate::trace::event::{Event, Kind};
use crate::trace::functions::{FunctionId, Functions};
use anyhow::{Context, Result, bail};
use foldhash::fast::RandomState;
use indexmap::IndexMap;

pub struct Survey {
    /// For each thread: the functions that were revealed, each with the number of its `Begin`.
    threads: IndexMap<Task, Vec<(u64, FunctionId)>, RandomState>,
    /// The clock has moved while instructions ran. Otherwise a step's time is the count of its thread's instructions.
    pub has_times: bool,
}

/// The steps of one thread are in time order.
#[derive(Clone, Copy)]
pub struct Step {
    /// An index of `Survey::tasks`.
    pub thread: usize,
    pub time_ns: u64,
    /// Since the trace began.
    pub instructions: u64,
    /// Never `Begin` or `Reveal`.
    pub change: Change,
}

#[derive(Default)]
struct Thread {
    stack: Stack,
    time_ns: u64,
    instructions: u64,
    begun: u64,
}

impl Survey {
    pub fn take(decoder: &mut Decoder) -> Result<Self> {
        let mut threads = IndexMap::<Task, (Thread, Vec<_>), RandomState>::default();
        let (mut has_times, mut has_run) = (false, false);
        decoder.read(|event, functions| {
            let (thread, revealed) = threads.entry(event.task).or_default();
            let has_ticked = std::mem::replace(&mut thread.time_ns, event.time_ns) < event.time_ns;
            has_times |= has_ticked && !matches!(event.kind, Kind::Start { .. } | Kind::Error);
            has_run |= event.instructions != 0;
            for &change in thread.stack.follow(&event, functions) {
                match change {
                    Change::Begin => thread.begun += 1,
                    Change::Reveal(function) => revealed.push((thread.begun, function)),
                    _ => {}
                }
            }
            Ok(())
        })?;
        if !has_run {
            let causes: Vec<String> = decoder.warnings().collect();
            bail!("none of its trace can be decoded: {}", causes.join("; "));
        }
        let threads = threads.into_iter().map(|(task, (_, revealed))| (task, revealed)).collect();
        Ok(Self { threads, has_times })
    }

    pub fn tasks(&self) -> impl Iterator<Item = Task> {
        self.threads.keys().copied()
    }

    /// Every frame that is entered is also left.
    pub fn replay(&self, decoder: &mut Decoder, mut take: impl FnMut(Step) -> Result<()>) -> Result<()> {
        let mut threads: Vec<(Pace, Thread)> = self.tasks().map(|_| Default::default()).collect();
        decoder.read(|event, functions| {
            let index = self.threads.get_index_of(&event.task).context("it has changed while it was read")?;
            let (pace, thread) = &mut threads[index];
            let mut follow = |event| self.follow(index, thread, event, functions, &mut take);
            if self.has_times { pace.add(event, follow) } else { follow(event) }
        })?;
        let functions = decoder.functions();
        for (index, (mut pace, mut thread)) in threads.into_iter().enumerate() {
            pace.flush(|event| self.follow(index, &mut thread, event, functions, &mut take))?;
            let Thread { mut stack, time_ns, instructions, .. } = thread;
            for &change in stack.finish() {
                take(Step { thread: index, time_ns, instructions, change })?;
            }
        }
        Ok(())
    }

    fn follow(
        &self,
        index: usize,
        thread: &mut Thread,
        event: Event,
        functions: &Functions,
        take: &mut impl FnMut(Step) -> Result<()>,
    ) -> Result<()> {
        thread.instructions += event.instructions;
        thread.time_ns = if self.has_times { event.time_ns } else { thread.instructions };
        let Thread { time_ns, instructions, .. } = *thread;
        let mut give = |change| take(Step { thread: index, time_ns, instructions, change });
        let revealed = &self.threads[index];
        for &change in thread.stack.follow(&event, functions) {
            match change {
                Change::Begin => {
                    thread.begun += 1;
                    let end_of = |begun| revealed.partition_point(|&(other, _)| other <= begun);
                    for &(_, function) in
                        revealed[end_of(thread.begun - 1)..end_of(thread.begun)].iter().rev()
                    {
                        give(Change::Enter(function))?;
                    }
                }
                Change::Reveal(_) => {}
                _ => give(change)?,
            }
        }
        Ok(())
    }
}
