//! Follows one buffer through the code, and makes events of what it meets.

use super::blocks::Blocks;
use super::event::{Event, Kind};
use super::flow::{Flow, Last, State};
use super::functions::Role;
use super::images::{CodeSpan, Images};
use super::libipt::{Class, Notice, Packets};
use super::recording::{Buffer, Link, Recording};
use super::segments::Segments;
use super::switches::Switches;
use crate::perf::record::Task;
use anyhow::{Context, Result};

const LOST: &str = "some of the trace was lost as it was recorded, or is damaged";
const OVERFLOW: &str = "the CPU made packets faster than it could write them (an overflow)";
const ASTRAY: &str = "it does not lead to its next synchronisation point";

pub trait Sink<'a> {
    fn images(&mut self) -> &mut Images<'a>;
    fn blocks(&mut self) -> &mut Blocks<'a>;
    fn event(&mut self, event: Event) -> Result<()>;
    /// Why the error that comes next happened.
    fn cause(&mut self, cause: &str);
}

struct Opened {
    /// None if there are no bytes.
    flow: Option<Flow>,
    link: Link,
    reference: u64,
    /// From its header.
    time_ns: Option<u64>,
}

pub struct Stream<'a> {
    recording: &'a Recording,
    segments: Segments<'a>,
    switches: Switches<'a>,
    flow: Option<Flow>,
    reference: u64,
    /// Its header says where and when the current one ends.
    following: Option<Opened>,

    /// Of what it will do next.
    pub time_ns: u64,
    /// It waits until the other streams and the images have come to its time.
    notice: Option<Notice>,
    task: Task,
    /// None while the trace is disabled.
    address: Option<u64>,
    span: CodeSpan<'a>,
    /// The images' version when the span was found.
    version: usize,
    /// It has run, and where it led has not been looked at.
    last: Option<Last>,
    unreported: u64,
    reported_ns: u64,
    /// The thread that has just called `exec`, its life then, and where it goes on if that fails.
    execing: Option<(Task, u32, u64)>,
}

impl<'a> Stream<'a> {
    pub fn new(recording: &'a Recording, buffer: &'a Buffer) -> Result<Self> {
        let mut stream = Self {
            recording,
            segments: Segments::new(&recording.file, &buffer.pieces),
            switches: Switches::new(recording, buffer),
            flow: None,
            reference: 0,
            following: None,
            time_ns: 0,
            notice: None,
            task: buffer.task,
            address: None,
            span: CodeSpan::default(),
            version: 0,
            last: None,
            unreported: 0,
            reported_ns: 0,
            execing: None,
        };
        stream.following = stream.open()?;
        Ok(stream)
    }

    pub fn has_ended(&self) -> bool {
        self.flow.is_none() && self.following.is_none()
    }

    /// Does a little, all at the present time, and then may move the time on.
    pub fn step(&mut self, sink: &mut impl Sink<'a>) -> Result<()> {
        if let Some(notice) = self.notice.take() {
            return self.heed(notice, sink);
        }
        let Some(flow) = &mut self.flow else { return self.enter_segment(sink) };
        let (state, address) = (flow.state(), flow.address);
        let notice = if let State::HasNotice = state { flow.take_notice() } else { None };
        self.arrive(address, sink)?;
        if let Some((notice, tsc)) = notice {
            self.notice = Some(notice);
            self.move_time_to(self.nanoseconds(tsc, self.reference));
            return Ok(());
        }
        let next = self.following.as_ref().filter(|next| next.link == Link::Direct);
        let meeting = next.and_then(|next| next.flow.as_ref()?.address);
        match state {
            State::Failed(reason) => self.fail(&mismatch(reason), sink),
            // The next header may be some instructions further on.
            State::OutOfPackets if address.zip(meeting).is_some_and(|(here, there)| here != there) => {
                self.run(meeting, sink)
            }
            State::OutOfPackets | State::Stuck => self.enter_segment(sink),
            State::Ready | State::HasNotice => self.run(None, sink),
        }
    }

    /// One damaged timing packet must not put the clock far ahead, for it never goes back.
    fn move_time_to(&mut self, time_ns: Option<u64>) {
        self.time_ns = self.time_ns.max(time_ns.unwrap_or(0).min(self.horizon_ns()));
    }

    /// When the segment ends.
    fn horizon_ns(&self) -> u64 {
        self.following.as_ref().and_then(|next| next.time_ns).unwrap_or(u64::MAX)
    }

    fn nanoseconds(&self, tsc: Option<u64>, reference: u64) -> Option<u64> {
        Some(self.recording.clock?.nanoseconds(tsc?, reference))
    }

    fn open(&mut self) -> Result<Option<Opened>> {
        let Some(segment) = self.segments.next()? else { return Ok(None) };
        let flow = match segment.bytes.is_empty() {
            true => None,
            false => Some(Flow::new(
                Packets::new(segment.bytes, self.recording.cpu).context("libipt cannot start")?,
            )),
        };
        let time_ns = self.nanoseconds(flow.as_ref().and_then(|flow| flow.tsc), segment.reference);
        Ok(Some(Opened { flow, link: segment.link, reference: segment.reference, time_ns }))
    }

    fn enter_segment(&mut self, sink: &mut impl Sink<'a>) -> Result<()> {
        let next = self.following.take();
        let (link, flow) = next.as_ref().map_or((Link::Apart, None), |next| (next.link, next.flow.as_ref()));
        let address = flow.and_then(|flow| flow.address);
        match link {
            Link::AfterLoss => self.report_gap(LOST, sink)?,
            _ if self.address.is_none() => {}
            Link::Apart => self.stop(Kind::End { is_cut: true }, sink)?,
            // A header with no address may have been cut short by an overflow or by damage, which report themselves.
            Link::Direct if address.is_some() && self.address != address => {
                self.report_gap(&mismatch(ASTRAY), sink)?
            }
            Link::Direct => {}
        }
        self.flow = None;
        let Some(next) = next else { return Ok(()) };
        (self.flow, self.reference, self.following) = (next.flow, next.reference, self.open()?);
        self.move_time_to(next.time_ns);
        self.notice = address.filter(|_| self.address.is_none()).map(Notice::Enabled);
        Ok(())
    }

    fn run(&mut self, stop: Option<u64>, sink: &mut impl Sink<'a>) -> Result<()> {
        if self.span.code.is_empty() {
            let cause = sink.images().span(self.task.pid, self.address.unwrap_or(0)).err();
            return self.fail(&cause.unwrap_or_default(), sink);
        }
        let Some(flow) = &mut self.flow else { return Ok(()) };
        let ((count, last), tsc) = (flow.run(&self.span, stop, sink.blocks()), flow.tsc);
        (self.last, self.unreported) = (last, self.unreported + count);
        self.move_time_to(self.nanoseconds(tsc, self.reference));
        Ok(())
    }

    fn heed(&mut self, notice: Notice, sink: &mut impl Sink<'a>) -> Result<()> {
        match notice {
            Notice::Enabled(address) => self.start(address, sink),
            Notice::Overflow(address) => {
                self.report_gap(OVERFLOW, sink)?;
                address.map_or(Ok(()), |address| self.start(address, sink))
            }
            _ if self.address.is_none() => Ok(()),
            Notice::Disabled(target) => match self.last {
                Some(Last { class: Class::Syscall, address, end, .. }) => {
                    let images = sink.images();
                    let is_exec = images.functions.get(self.span.function).role == Role::Execs;
                    self.execing = is_exec.then(|| (self.task, images.life_of(self.task), end));
                    self.address = Some(address);
                    self.stop(Kind::Syscall, sink)
                }
                last => {
                    self.address = last.map(|last| last.end).or(self.address);
                    self.arrive(target, sink)?;
                    self.stop(Kind::End { is_cut: false }, sink)
                }
            },
            Notice::Interrupted(_) => self.stop(Kind::End { is_cut: false }, sink),
            Notice::Diverted { to, .. } => {
                self.stop(Kind::End { is_cut: false }, sink)?;
                to.map_or(Ok(()), |address| self.start(address, sink))
            }
            Notice::Mode(..) | Notice::Other => Ok(()),
        }
    }

    fn start(&mut self, address: u64, sink: &mut impl Sink<'a>) -> Result<()> {
        if self.address.is_some() {
            self.report_gap(&mismatch(ASTRAY), sink)?;
        }
        self.task = self.switches.task_at(self.time_ns)?;
        if let Some((task, life, on_failure)) = self.execing.take_if(|&mut (task, ..)| task == self.task)
            && address != on_failure
            && sink.images().life_of(task) == life
        {
            sink.images().take_exec(task.pid, self.horizon_ns());
        }
        (self.address, self.last) = (Some(address), None);
        self.find_place(address, sink.images());
        let life = sink.images().life_of(self.task);
        self.report(Kind::Start { life }, sink)
    }

    /// Reports where the last instruction led.
    fn arrive(&mut self, address: Option<u64>, sink: &mut impl Sink<'a>) -> Result<()> {
        let Some(address) = address else { return Ok(()) };
        let from = self.span.function;
        self.address = Some(address);
        if !self.span.addresses.contains(&address) || self.version != sink.images().version {
            self.find_place(address, sink.images());
        }
        let kind = match self.last.take() {
            Some(Last { class: Class::Call | Class::Syscall, end, .. }) => Kind::Call { return_address: end },
            Some(Last { class: Class::Return, .. }) => Kind::Return,
            _ if self.span.function == from && self.time_ns == self.reported_ns => return Ok(()),
            _ if self.span.function == from => Kind::Tick,
            Some(Last { class: Class::Other, .. }) | None => Kind::FallThrough,
            Some(Last { is_indirect, .. }) => Kind::Jump { is_indirect },
        };
        self.report(kind, sink)
    }

    fn find_place(&mut self, address: u64, images: &mut Images<'a>) {
        let found = images.span(self.task.pid, address).or_else(|_| {
            images.look_ahead(self.task.pid, address, self.horizon_ns());
            images.span(self.task.pid, address)
        });
        self.span = found
            .unwrap_or(CodeSpan { addresses: address..address.saturating_add(1), ..CodeSpan::default() });
        self.version = images.version;
    }

    /// Gives up the rest of the segment.
    fn fail(&mut self, cause: &str, sink: &mut impl Sink<'a>) -> Result<()> {
        self.flow = None;
        self.report_gap(cause, sink)
    }

    fn report_gap(&mut self, cause: &str, sink: &mut impl Sink<'a>) -> Result<()> {
        if self.address.is_none() {
            (self.task, self.span) = (self.switches.task_at(self.time_ns)?, CodeSpan::default());
        }
        sink.cause(cause);
        self.stop(Kind::Error, sink)
    }

    fn stop(&mut self, kind: Kind, sink: &mut impl Sink<'a>) -> Result<()> {
        self.report(kind, sink)?;
        (self.address, self.last) = (None, None);
        Ok(())
    }

    fn report(&mut self, kind: Kind, sink: &mut impl Sink<'a>) -> Result<()> {
        let (address, CodeSpan { addresses, function, is_entry, .. }) =
            (self.address.unwrap_or(0), &self.span);
        self.reported_ns = self.time_ns;
        sink.event(Event {
            kind,
            task: self.task,
            time_ns: self.time_ns,
            address,
            function: *function,
            is_entry: *is_entry && address == addresses.start,
            instructions: std::mem::take(&mut self.unreported),
        })
    }
}

fn mismatch(reason: &str) -> String {
    format!("the trace is damaged, or the code is not what ran: {reason}")
}
