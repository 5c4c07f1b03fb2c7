//! The tracer of one thread or CPU, with its two rings: one of packets and one of records.

use super::events::Event;
use super::opcodes::Kind;
use super::options::Options;
use super::recording::{Entry, Psb, Stream};
use super::records::Origin;
use super::run::{Instruction, Step, Task};
use super::tracer::Tracer;

#[derive(Default)]
pub struct Buffer {
    pub tracer: Tracer,
    pub stream: Stream,
    pub records: Vec<u8>,
    /// The task that runs, or else the one that ran last.
    pub task: Task,
    pub is_on: bool,
    /// The next instruction. None while the kernel runs.
    pub next: Option<Instruction>,
    /// The bytes of the trace that were read or lost.
    pub consumed: usize,
}

impl Buffer {
    pub fn new(options: &Options, tid: Option<u32>) -> Self {
        Self { tracer: Tracer::new(options), stream: Stream { tid, ..Stream::default() }, ..Self::default() }
    }

    pub fn turn_on(&mut self, task: Task, now: u64) {
        if self.stream.psbs.is_empty() {
            self.stream.psbs.push(Psb { offset: 0, start: None, events_before: 0 });
        }
        (self.task, self.is_on) = (task, true);
        self.tracer.turn_on(now);
    }

    pub fn synchronise(&mut self) {
        self.tracer.synchronise(self.next.map(|next| next.address));
        let start = self.next.map(|next| self.event("start", next));
        self.stream.psbs.push(Psb {
            offset: self.tracer.used.offset,
            start,
            events_before: self.stream.events.len(),
        });
    }

    pub fn leave_kernel(&mut self, to: Instruction) {
        self.tracer.leave_kernel(to.address);
        self.next = Some(to);
        self.expect("start", to);
    }

    pub fn interrupt(&mut self) {
        if let Some(next) = self.next.take() {
            self.tracer.interrupt(next.address);
            self.expect("end", next);
        }
    }

    pub fn begin_overflow(&mut self) {
        self.tracer.flush();
        self.tracer.is_overflowing = true;
        self.stream.overflow = self.tracer.packets.bytes.len();
    }

    pub fn end_overflow(&mut self, next: Instruction) {
        self.tracer.end_overflow(next.address);
        self.next = Some(next);
        self.expect("start", next);
    }

    pub fn step(&mut self, step: &Step) {
        let Step { kind, at, to, .. } = *step;
        assert_eq!(self.next.map(|next| next.address), Some(at.address), "a step is missing");
        self.next = (kind != Kind::Syscall).then_some(to);
        let falls_through =
            matches!(kind, Kind::Conditional { length } if to.address == at.address + u64::from(length));
        match kind {
            Kind::Plain | Kind::Jump | Kind::Call => {}
            Kind::Conditional { .. } => self.tracer.conditional(!falls_through),
            Kind::IndirectJump | Kind::IndirectCall => self.tracer.indirect(to.address),
            Kind::Return => self.tracer.return_to(to.address),
            Kind::Syscall => self.tracer.system_call(),
        }
        if let Some(address) = step.return_address {
            self.tracer.call(address);
        }
        match kind {
            Kind::Plain => {}
            Kind::Call | Kind::IndirectCall => self.expect("call", to),
            Kind::Return => self.expect("return", to),
            Kind::Syscall => self.expect("syscall", at),
            _ if falls_through || std::ptr::eq(at.symbol, to.symbol) => {}
            _ => self.expect("jump", to),
        }
    }

    pub fn unread_bytes(&self) -> usize {
        self.tracer.packets.bytes.len() - self.consumed
    }

    /// Takes what is new in both rings. `origin.cpu` is this buffer's index.
    pub fn read(&mut self, origin: Origin, is_full: bool) -> Vec<Entry> {
        let bytes = self.consumed..self.tracer.packets.bytes.len();
        let offset = self.stream.stored.iter().map(|part| part.len()).sum();
        if bytes.is_empty() || !origin.options.snapshots.is_empty() {
            return vec![Entry::Records(std::mem::take(&mut self.records))];
        }
        self.records.extend(origin.aux(offset, bytes.len(), is_full));
        self.store(origin, bytes, offset)
    }

    /// Takes about a ring of the latest bytes, from the middle of a packet on.
    pub fn snapshot(&mut self, origin: Origin) -> Vec<Entry> {
        let (packets, ring) = (&self.tracer.packets, origin.options.ring_bytes);
        let end = packets.bytes.len();
        let start =
            (0..=end - ring).rev().step_by(8).find(|start| packets.borders.binary_search(start).is_err());
        // The kernel tells only where in the ring it is, so offsets do not show that snapshots overlap.
        self.store(origin, start.unwrap()..end, end % ring)
    }

    fn store(&mut self, origin: Origin, bytes: std::ops::Range<usize>, offset: usize) -> Vec<Entry> {
        self.consumed = bytes.end;
        self.stream.stored.push(bytes.clone());
        let chunk = Entry::Chunk { stream: origin.cpu, bytes, offset, tsc: origin.tsc.unwrap() };
        vec![Entry::Records(std::mem::take(&mut self.records)), chunk]
    }

    pub fn into_stream(self) -> Stream {
        let Tracer { packets, flow_packets, .. } = self.tracer;
        Stream { bytes: packets.bytes, flow_packets, ..self.stream }
    }

    fn event(&self, kind: &'static str, place: Instruction) -> Event {
        Event { tid: self.task.tid, kind, place, used: self.tracer.used }
    }

    fn expect(&mut self, kind: &'static str, place: Instruction) {
        self.stream.events.push(self.event(kind, place));
    }
}
