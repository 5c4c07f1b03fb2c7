//! The samples of a perf.data, as a profile.

use super::container::{Container, Visitor};
use super::records::admit;
use crate::aggregate::{MAX_SAMPLE_TYPES, Pick};
use crate::formats::limits;
use crate::formats::source::Source;
use crate::perf::record::{Head, kind};
use crate::perf::{Assembler, Bytes, Header, Queue, Record, SampledEvent, intel_pt};
use crate::profile::{Metric, Profile};
use anyhow::{Context, Result};
use std::fs::File;
use std::time::UNIX_EPOCH;

/// Past this, the earliest records go ahead although their round has not ended.
const MAX_QUEUED_BYTES: usize = 256 << 20;
/// Each has two sample types.
const MAX_KEPT_EVENTS: usize = MAX_SAMPLE_TYPES / 2;

struct Reader {
    queue: Queue,
    assembler: Assembler,
    latest_ns: u64,
    /// perf reads each ring once in a round, so nothing after the next round is earlier than this.
    last_round_ns: u64,
    lost_records: u64,
    malformed: u64,
    has_plain_branches: bool,
    has_stack_copies: bool,
    has_trace: bool,
    is_intel_pt: bool,
}

pub enum Contents {
    Samples(Profile),
    /// What is wanted, or all that there is, is a processor trace.
    Trace(Container),
}

/// `file` is what `source` reads, if that is a file. `also_visit` sees the records too, so that one pass can index a trace.
pub fn read(
    source: &mut Source,
    file: Option<&File>,
    pick: Pick,
    mut also_visit: impl Visitor,
) -> Result<Contents> {
    let mut reader = Reader::new();
    let visit = |container: &Container, head, record: &[u8], offset| {
        also_visit(container, head, record, offset)?;
        reader.add(container, head, record)
    };
    let mut container = Container::read(source, file, visit)?;
    reader.release(&container, u64::MAX)?;
    let has_samples = (0..container.events.list.len()).any(|index| reader.assembler.samples_of(index) != 0);
    let wants_trace =
        if let Pick::Named(name) = pick { name.starts_with(intel_pt::NAME) } else { !has_samples };
    if reader.has_trace && reader.is_intel_pt && wants_trace {
        return Ok(Contents::Trace(container));
    }
    container.malformed += reader.malformed;
    let modified = file.and_then(|file| file.metadata().ok().filter(|it| it.is_file())?.modified().ok());
    let ended = modified.and_then(|time| time.duration_since(UNIX_EPOCH).ok()).unwrap_or_default();
    reader.finish(&container, source, pick, ended.as_nanos() as u64).map(Contents::Samples)
}

impl Reader {
    fn new() -> Self {
        Self {
            queue: Queue::default(),
            assembler: Assembler::with_kernel(String::new()),
            latest_ns: 0,
            last_round_ns: 0,
            lost_records: 0,
            malformed: 0,
            has_plain_branches: false,
            has_stack_copies: false,
            has_trace: false,
            is_intel_pt: false,
        }
    }

    fn add(&mut self, container: &Container, head: Head, record: &[u8]) -> Result<()> {
        match head.kind {
            ..kind::ATTRIBUTES => self.enqueue(container, record)?,
            kind::FINISHED_ROUND => {
                let settled_ns = std::mem::replace(&mut self.last_round_ns, self.latest_ns);
                self.release(container, settled_ns)?
            }
            kind::AUXTRACE_INFO => {
                self.is_intel_pt = Bytes(&record[Head::BYTES..]).u32() == Some(intel_pt::KIND)
            }
            kind::AUXTRACE => self.has_trace = true,
            _ => {}
        }
        Ok(())
    }

    fn enqueue(&mut self, container: &Container, record: &[u8]) -> Result<()> {
        // The records that perf makes up for processes that were already running have no timestamp.
        let time = container.events.layout_of(record).and_then(|layout| layout.time_of(record));
        let Some(time) = time.filter(|time| ![0, u64::MAX].contains(time)) else {
            return self.assemble(container, record);
        };
        self.latest_ns = self.latest_ns.max(time);
        self.queue.push(time, record);
        while self.queue.bytes() > MAX_QUEUED_BYTES
            && let Some(record) = self.queue.pop()
        {
            self.assemble(container, &record)?;
        }
        Ok(())
    }

    fn release(&mut self, container: &Container, until_ns: u64) -> Result<()> {
        let mut queue = std::mem::take(&mut self.queue);
        queue.drain_until(until_ns, |record| self.assemble(container, record))?;
        self.queue = queue;
        Ok(())
    }

    fn assemble(&mut self, container: &Container, bytes: &[u8]) -> Result<()> {
        let parsed =
            container.events.layout_of(bytes).and_then(|layout| Some((layout.event, layout.parse(bytes)?)));
        let Some((event, mut record)) = parsed else {
            self.malformed += 1;
            return Ok(());
        };
        match &mut record {
            Record::Mmap(mmap) => container.features.add_build_id_to(&mut mmap.mapping),
            // Events share rings, so the kernel does not say which event lost them.
            Record::Lost(count) => {
                self.lost_records = self.lost_records.saturating_add(std::mem::take(count))
            }
            Record::Sample(sample) => {
                let is_branch_only = !sample.branches.is_call_stack && sample.callchain.0.is_empty();
                self.has_plain_branches |= is_branch_only && !sample.branches.entries.0.is_empty();
                self.has_stack_copies |= !sample.user_stack.is_empty();
                sample.user_registers.take_if(|_| container.features.foreign_architecture().is_some());
            }
            _ => {}
        }
        admit(&mut self.assembler, event, record)
    }

    /// The numbers of the events that are wanted. By default that is the first that has samples.
    fn pick_events(&self, container: &Container, pick: Pick, source: &mut Source) -> Result<Vec<usize>> {
        let list = &container.events.list;
        let mut sampled: Vec<usize> =
            (0..list.len()).filter(|&index| self.assembler.samples_of(index) != 0).collect();
        let names = sampled.iter().map(|&index| list[index].name()).collect::<Vec<_>>().join(", ");
        match pick {
            Pick::Named(wanted) => {
                let exact = list.iter().find(|event| event.name() == wanted);
                let found = exact.or_else(|| list.iter().find(|event| event.is_called(wanted)));
                let others = if sampled.is_empty() { "none" } else { &names };
                let found = found
                    .with_context(|| format!("it has no event {wanted}; those with samples: {others}"))?;
                return Ok(vec![found.layout.event]);
            }
            _ if sampled.len() <= 1 => return Ok(vec![sampled.first().copied().unwrap_or(0)]),
            Pick::All if sampled.len() > MAX_KEPT_EVENTS => {
                source.warn(format!(
                    "only its first {MAX_KEPT_EVENTS} events are kept; --event chooses another"
                ));
                sampled.truncate(MAX_KEPT_EVENTS);
            }
            Pick::All => {}
            Pick::Default | Pick::Preferably(_) => {
                let is_preferred =
                    |&it: &usize| matches!(pick, Pick::Preferably(metric) if *metric == list[it].metric());
                let position = sampled.iter().position(is_preferred).unwrap_or(0);
                if position == 0 {
                    source.warn(format!(
                        "it has several events ({names}); this is the first, and --event chooses another"
                    ));
                }
                return Ok(vec![sampled[position]]);
            }
        }
        Ok(sampled)
    }

    fn finish(
        mut self,
        container: &Container,
        source: &mut Source,
        pick: Pick,
        ended_ns: u64,
    ) -> Result<Profile> {
        let numbers = self.pick_events(container, pick, source)?;
        self.warn(container, source);
        limits::check_values(self.assembler.size().stacks, 2 * numbers.len())?;
        let all: u64 = (0..container.events.list.len()).map(|index| self.assembler.samples_of(index)).sum();
        let mut events = Vec::<SampledEvent>::new();
        for number in numbers {
            let share = u128::from(self.lost_records) * u128::from(self.assembler.samples_of(number));
            self.assembler.add(number, Record::Lost((share / u128::from(all.max(1))) as u64))?;

            let event = &container.events.list[number];
            // `cycles:u` and `cycles:k` have the same common name, and each sample type needs its own.
            let names = [event.metric().name, event.name(), format!("{}#{number}", event.name())];
            let name = names.into_iter().find(|name| events.iter().all(|other| other.metric.name != *name));
            let metric = Metric { name: name.unwrap_or_default(), ..event.metric() };
            events.push(SampledEvent { number, metric, period: event.layout.period });
        }
        let started_ns = container.features.started_ns;
        let mut profile = self.assembler.finish(Header { events, started_ns, ended_ns, duration_ns: 0 })?;
        profile.mappings.iter_mut().for_each(|mapping| container.features.add_build_id_to(mapping));
        Ok(profile)
    }

    fn warn(&self, container: &Container, source: &mut Source) {
        container.warn(source);
        if self.has_plain_branches {
            source.warn(
                "its branch records are not call stacks, and are left out; record with --call-graph lbr",
            );
        }
        if self.has_trace {
            let advice =
                if self.is_intel_pt { &format!("; --event {} chooses it", intel_pt::NAME) } else { "" };
            source.warn(format!("its processor trace is left out{advice}"));
        }
        if let Some(name) = container.features.foreign_architecture().filter(|_| self.has_stack_copies) {
            source.warn(format!("its stack copies can be unwound only on {name}"));
        }
    }
}
