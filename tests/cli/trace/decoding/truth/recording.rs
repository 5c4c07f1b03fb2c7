//! A traced run: what goes into the file, and what must come out of it.

use super::events::Event;
use super::options::Options;
use super::run::Run;
use std::ops::Range;

/// A point at which a decoder can begin.
#[derive(Clone, Copy)]
pub struct Psb {
    pub offset: usize,
    /// The event of a decoder that begins here. None if the kernel was running.
    pub start: Option<Event>,
    /// How many of the stream's events lie before it.
    pub events_before: usize,
}

/// The trace of one thread or CPU.
#[derive(Clone, Default)]
pub struct Stream {
    /// Of a thread's.
    pub tid: Option<u32>,
    /// All that the processor wrote, stored or not. A test may damage it.
    pub bytes: Vec<u8>,
    /// Where the packets begin that tell of a branch.
    pub flow_packets: Vec<usize>,
    pub psbs: Vec<Psb>,
    pub events: Vec<Event>,
    /// The parts of `bytes` that the file has.
    pub stored: Vec<Range<usize>>,
    /// Where the processor began to drop packets.
    pub overflow: usize,
}

impl Stream {
    /// What a decoder finds that looks for a PSB from `offset` on.
    pub fn events_from(&self, offset: usize) -> Vec<Event> {
        let psb = self.psbs.iter().find(|psb| psb.offset >= offset).expect("no PSB follows");
        psb.start.iter().chain(&self.events[psb.events_before..]).copied().collect()
    }

    /// The events that the packets before `offset` tell of.
    pub fn events_before(&self, offset: usize) -> &[Event] {
        &self.events[..self.events.partition_point(|event| event.used.offset < offset)]
    }
}

#[derive(Clone)]
pub enum Entry {
    Records(Vec<u8>),
    /// An AUXTRACE record, and a part of a stream.
    Chunk {
        stream: usize,
        bytes: Range<usize>,
        offset: usize,
        tsc: u64,
    },
}

#[derive(Clone)]
pub struct Recording<'a> {
    pub run: &'a Run,
    pub options: Options,
    pub streams: Vec<Stream>,
    pub entries: Vec<Entry>,
}

impl Recording<'_> {
    /// In the order of time.
    pub fn events(&self) -> Vec<Event> {
        let mut events: Vec<_> = self.streams.iter().flat_map(|stream| stream.events.clone()).collect();
        events.sort_by_key(|event| event.used.time_ns);
        events
    }
}
