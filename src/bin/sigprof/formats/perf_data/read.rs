//! The samples of a perf.data, as a profile.

use super::container::Container;
use super::records::admit;
use crate::formats::source::Source;
use crate::perf::record::{Head, kind};
use crate::perf::{Assembler, Bytes, Header, Queue, Record, intel_pt};
use crate::profile::Profile;
use anyhow::{Context, Result};
use std::fs::File;
use std::time::UNIX_EPOCH;

/// Past this, the earliest records go ahead although their round has not ended.
const MAX_QUEUED_BYTES: usize = 256 << 20;

struct Reader {
    queue: Queue,
    assembler: Assembler,
    latest_ns: u64,
    /// perf reads each ring once in a round, so nothing after the next round is earlier than this.
    last_round_ns: u64,
    lost_records: u64,
    has_plain_branches: bool,
    has_stack_copies: bool,
    has_trace: bool,
    is_intel_pt: bool,
}

/// `file` is what `source` reads, if that is a file. `event` is the name of the one that is wanted.
/// None if what is wanted, or all that there is, is a processor trace.
pub fn read(source: &mut Source, file: Option<&File>, event: Option<&str>) -> Result<Option<Profile>> {
    let mut reader = Reader::new();
    let visit = |container: &mut Container, head, record: &[u8], _| reader.add(container, head, record);
    let mut container = Container::read(source, file, visit)?;
    reader.release(&mut container, u64::MAX)?;
    let has_samples = (0..container.events.list.len()).any(|index| reader.assembler.samples_of(index) != 0);
    if reader.has_trace
        && reader.is_intel_pt
        && event.map_or(!has_samples, |name| name.starts_with(intel_pt::NAME))
    {
        return Ok(None);
    }
    let modified = file.and_then(|file| file.metadata().ok().filter(|it| it.is_file())?.modified().ok());
    let ended = modified.and_then(|time| time.duration_since(UNIX_EPOCH).ok()).unwrap_or_default();
    reader.finish(&container, source, event, ended.as_nanos() as u64).map(Some)
}

impl Reader {
    fn new() -> Self {
        Self {
            queue: Queue::default(),
            assembler: Assembler::with_kernel(String::new()),
            latest_ns: 0,
            last_round_ns: 0,
            lost_records: 0,
            has_plain_branches: false,
            has_stack_copies: false,
            has_trace: false,
            is_intel_pt: false,
        }
    }

    fn add(&mut self, container: &mut Container, head: Head, record: &[u8]) -> Result<()> {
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

    fn enqueue(&mut self, container: &mut Container, record: &[u8]) -> Result<()> {
        // What perf says of the time before the recording has no time.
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

    fn release(&mut self, container: &mut Container, until_ns: u64) -> Result<()> {
        let mut queue = std::mem::take(&mut self.queue);
        queue.drain_until(until_ns, |record| self.assemble(container, record))?;
        self.queue = queue;
        Ok(())
    }

    fn assemble(&mut self, container: &mut Container, bytes: &[u8]) -> Result<()> {
        let parsed =
            container.events.layout_of(bytes).and_then(|layout| Some((layout.event, layout.parse(bytes)?)));
        let Some((event, mut record)) = parsed else {
            container.malformed += 1;
            return Ok(());
        };
        match &mut record {
            Record::Mmap(mmap) => container.features.add_build_id_to(&mut mmap.mapping),
            // Events share rings, so it does not say whose records they were.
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

    /// The one that is wanted, or else the first that has samples.
    fn choose_event(
        &self,
        container: &Container,
        wanted: Option<&str>,
        source: &mut Source,
    ) -> Result<usize> {
        let list = &container.events.list;
        let sampled: Vec<usize> =
            (0..list.len()).filter(|&index| self.assembler.samples_of(index) != 0).collect();
        let names = sampled.iter().map(|&index| list[index].name()).collect::<Vec<_>>().join(", ");
        if let Some(wanted) = wanted {
            let exact = list.iter().find(|event| event.name() == wanted);
            let found = exact.or_else(|| list.iter().find(|event| event.is_called(wanted)));
            let others = if sampled.is_empty() { "none" } else { &names };
            return Ok(found
                .with_context(|| format!("it has no event {wanted}; those with samples: {others}"))?
                .layout
                .event);
        }
        if sampled.len() > 1 {
            source.warn(format!(
                "it has several events ({names}); this is the first, and --event chooses another"
            ));
        }
        Ok(sampled.first().copied().unwrap_or(0))
    }

    fn finish(
        mut self,
        container: &Container,
        source: &mut Source,
        wanted: Option<&str>,
        ended_ns: u64,
    ) -> Result<Profile> {
        let event = self.choose_event(container, wanted, source)?;
        self.warn(container, source);
        let all: u64 = (0..container.events.list.len()).map(|index| self.assembler.samples_of(index)).sum();
        let share = u128::from(self.lost_records) * u128::from(self.assembler.samples_of(event));
        self.assembler.add_for(event, Record::Lost((share / u128::from(all.max(1))) as u64))?;

        let chosen = &container.events.list[event];
        let metric = chosen.metric();
        let (period, started_ns) = (chosen.layout.period, container.features.started_ns);
        let mut profile =
            self.assembler.finish(Header { event, metric, period, started_ns, ended_ns, duration_ns: 0 })?;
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
