//! The two readings.

use super::pace::Pace;
use super::stack::{Change, Stack};
use crate::perf::record::Task;
use crate::trace::decoder::Decoder;
use crate::trace::functions::{FunctionId, Functions};
use anyhow::{Result, bail};
use foldhash::fast::RandomState;
use indexmap::IndexMap;

pub struct Survey {
    /// For each thread: the functions that were revealed, each with the number of its `Begin`.
    threads: IndexMap<Task, Vec<(u64, FunctionId)>, RandomState>,
    /// Otherwise a step's time is the count of its thread's instructions.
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
            has_times |= event.time_ns != 0;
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
    pub fn replay(
        &self,
        decoder: &mut Decoder,
        mut take: impl FnMut(Step, &Functions) -> Result<()>,
    ) -> Result<()> {
        let mut threads: Vec<(Pace, Thread)> = self.tasks().map(|_| Default::default()).collect();
        decoder.read(|event, functions| {
            let Some((index, _, revealed)) = self.threads.get_full(&event.task) else {
                bail!("it has changed while it was read")
            };
            let (pace, thread) = &mut threads[index];
            pace.add(event, |event| {
                thread.instructions += event.instructions;
                thread.time_ns = if self.has_times { event.time_ns } else { thread.instructions };
                let Thread { time_ns, instructions, .. } = *thread;
                let mut give =
                    |change| take(Step { thread: index, time_ns, instructions, change }, functions);
                for &change in thread.stack.follow(&event, functions) {
                    match change {
                        Change::Begin => {
                            thread.begun += 1;
                            let end_of = |begun| revealed.partition_point(|&(other, _)| other <= begun);
                            let outer = &revealed[end_of(thread.begun - 1)..end_of(thread.begun)];
                            outer
                                .iter()
                                .rev()
                                .try_for_each(|&(_, function)| give(Change::Enter(function)))?;
                        }
                        Change::Reveal(_) => {}
                        _ => give(change)?,
                    }
                }
                Ok(())
            })
        })?;
        // Each stream ends with an event that has emptied the pace.
        for (index, (_, Thread { mut stack, time_ns, instructions, .. })) in threads.into_iter().enumerate() {
            for &change in stack.finish() {
                take(Step { thread: index, time_ns, instructions, change }, decoder.functions())?;
            }
        }
        Ok(())
    }
}
