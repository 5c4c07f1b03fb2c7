//! Merges the events of all buffers in time order, and keeps the images in step with them.

use super::blocks::Blocks;
use super::event::Event;
use super::functions::Functions;
use super::images::Images;
use super::recording::Recording;
use super::stream::{Sink, Stream};
use crate::perf::record::Task;
use crate::profile::Labels;
use crate::symbols::elf::Store;
use crate::terminal::counted;
use anyhow::Result;
use indexmap::IndexMap;
use std::cmp::Reverse;
use std::collections::BinaryHeap;

const MAX_CAUSES: usize = 20;

/// It can read a trace more than once. A function's id stays the same.
pub struct Decoder<'a> {
    pub recording: &'a Recording,
    images: Images<'a>,
    blocks: Blocks<'a>,
    /// How many gaps each has made in the last reading.
    causes: IndexMap<String, u64>,
}

struct Reading<'d, 'a, F>(&'d mut Decoder<'a>, F);

impl<'a, F: FnMut(Event, &Functions) -> Result<()>> Sink<'a> for Reading<'_, 'a, F> {
    fn images(&mut self) -> &mut Images<'a> {
        &mut self.0.images
    }

    fn blocks(&mut self) -> &mut Blocks<'a> {
        &mut self.0.blocks
    }

    fn event(&mut self, event: Event) -> Result<()> {
        self.1(event, self.0.functions())
    }

    fn cause(&mut self, cause: &str) {
        let causes = &mut self.0.causes;
        let cause =
            if causes.len() < MAX_CAUSES || causes.contains_key(cause) { cause } else { "other causes" };
        *causes.entry(cause.into()).or_default() += 1;
    }
}

impl<'a> Decoder<'a> {
    pub fn new(recording: &'a Recording, store: &'a Store) -> Result<Self> {
        let images = Images::new(store, &recording.history);
        Ok(Self { recording, images, blocks: Blocks::new()?, causes: IndexMap::new() })
    }

    pub fn read(&mut self, take: impl FnMut(Event, &Functions) -> Result<()>) -> Result<()> {
        self.images.rewind();
        self.causes.clear();
        let recording = self.recording;
        let streams = recording.buffers.iter().map(|buffer| Stream::new(recording, buffer));
        let mut streams = streams.collect::<Result<Vec<_>>>()?;
        let mut waiting: BinaryHeap<_> = (0..streams.len()).map(|index| Reverse((0, index))).collect();

        let mut reading = Reading(self, take);
        while let Some(Reverse((time_ns, index))) = waiting.pop() {
            let (stream, images) = (&mut streams[index], reading.images());
            images.advance_to(time_ns);
            let others_ns = waiting.peek().map_or(u64::MAX, |&Reverse((time_ns, _))| time_ns);
            let until_ns = others_ns.min(images.settled_until_ns());
            while stream.time_ns <= until_ns && !stream.has_ended() {
                stream.step(&mut reading)?;
            }
            waiting.extend((!stream.has_ended()).then_some(Reverse((stream.time_ns, index))));
        }
        self.images.advance_to(u64::MAX);
        Ok(())
    }

    pub fn functions(&self) -> &Functions {
        &self.images.functions
    }

    /// After a reading, with the last names that the thread and its process had.
    pub fn labels(&self, task: Task) -> Labels {
        self.images.processes.identity(Some(task)).labels()
    }

    pub fn warnings(&self) -> impl Iterator<Item = String> {
        self.causes.iter().map(|(cause, &count)| format!("{}: {cause}", counted(count, "gap", "gaps")))
    }
}
