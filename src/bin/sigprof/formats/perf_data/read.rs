//! Reads the records once, from front to back, so the input may be a pipe.

use super::events::Events;
use super::features::Features;
use super::header::{DAMAGED, FileHeader};
use super::records::{admit, next_record};
use super::sections::Sections;
use crate::formats::limits;
use crate::formats::source::Source;
use crate::perf::record::Head;
use crate::perf::record::kind::*;
use crate::perf::{Assembler, Bytes, Header, Queue, Record};
use crate::profile::Profile;
use crate::terminal::counted;
use anyhow::{Context, Result, bail, ensure};
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::time::UNIX_EPOCH;

const MAGIC: &[u8; 8] = b"PERFILE2";
const SWAPPED_MAGIC: &[u8] = b"2ELIFREP";
const PIPE_HEADER_BYTES: u64 = 16;
/// Past this, the earliest records go ahead although their round has not ended.
const MAX_QUEUED_BYTES: usize = 256 << 20;

struct Reader {
    events: Events,
    features: Features,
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
}

pub fn is_start(bytes: &[u8]) -> bool {
    bytes.starts_with(MAGIC) || bytes.starts_with(SWAPPED_MAGIC)
}

/// `file` is what `source` reads, if that is a file. `event` is the name of the one that is wanted.
pub fn read(source: &mut Source, file: Option<&File>, event: Option<&str>) -> Result<Profile> {
    let start = source.peek(FileHeader::BYTES)?;
    ensure!(
        start.starts_with(MAGIC),
        "it is a perf.data from a big-endian machine; fold the output of perf script first"
    );
    let mut reader = Reader::new();
    if Bytes(start).words().nth(1) == Some(PIPE_HEADER_BYTES) {
        source.take(PIPE_HEADER_BYTES as usize);
        reader.read_records(source, None)?;
    } else {
        let header = FileHeader::parse(start)?;
        reader.read_file(source, &header, file.filter(|file| is_plain(file)))?;
    }
    let modified = file.and_then(|file| file.metadata().ok().filter(|it| it.is_file())?.modified().ok());
    let ended = modified.and_then(|time| time.duration_since(UNIX_EPOCH).ok()).unwrap_or_default();
    reader.finish(source, event, ended.as_nanos() as u64)
}

/// It can seek, and is not in gzip.
fn is_plain(file: &File) -> bool {
    let mut start = [0; MAGIC.len()];
    file.read_exact_at(&mut start, 0).is_ok() && start == *MAGIC
}

impl Reader {
    fn new() -> Self {
        Self {
            events: Events::default(),
            features: Features::default(),
            queue: Queue::default(),
            assembler: Assembler::with_kernel(String::new()),
            latest_ns: 0,
            last_round_ns: 0,
            lost_records: 0,
            malformed: 0,
            has_plain_branches: false,
            has_stack_copies: false,
            has_trace: false,
        }
    }

    fn read_file(&mut self, source: &mut Source, header: &FileHeader, file: Option<&File>) -> Result<()> {
        limits::check_record(header.data.offset).context(DAMAGED)?;
        let before_data = Sections::Window { offset: 0, bytes: source.peek(header.data.offset as usize)? };
        header.read_events(&file.map_or(before_data, Sections::File), &mut self.events)?;
        // The build ids come last, but keep the unwinder from believing a file that has been rebuilt.
        let read_ahead = file
            .map(|file| header.read_features(&Sections::File(file), &mut self.features, &mut self.events));
        source.skip(header.data.offset)?;
        self.read_records(source, header.data_end())?;

        if header.data_end().is_none() {
            if !source.is_torn() {
                source.warn("perf did not finish it, so it lacks the last samples and the build ids");
            }
            return Ok(());
        }
        let after_data =
            Sections::Window { offset: source.position(), bytes: source.peek(limits::RECORD_BYTES)? };
        let features = read_ahead
            .unwrap_or_else(|| header.read_features(&after_data, &mut self.features, &mut self.events));
        if features.is_none() || Some(source.position()) != header.data_end() {
            source.tear();
        }
        Ok(())
    }

    fn read_records(&mut self, source: &mut Source, end: Option<u64>) -> Result<()> {
        while end.is_none_or(|end| source.position() < end) {
            let Some((head, record)) = next_record(source)? else { break };
            if head.kind < ATTRIBUTES {
                self.enqueue(record)?;
            } else if let Some(payload) = self.add_own(head, record)? {
                source.skip(payload)?;
            } else {
                self.malformed += 1;
            }
        }
        self.release(u64::MAX)
    }

    /// Returns how many bytes follow the record, outside its size. None if it is malformed.
    fn add_own(&mut self, head: Head, record: &[u8]) -> Result<Option<u64>> {
        const NAME_UPDATE: u64 = 2;
        let mut body = Bytes(&record[Head::BYTES..]);
        let outcome = match head.kind {
            ATTRIBUTES => {
                let length = body.words().next().map(|word| word >> 32);
                let attributes = length.and_then(|length| body.take(length));
                attributes.map(|attributes| self.events.add(attributes.0, body)).transpose()?
            }
            TRACING_DATA => return Ok(body.u32().map(u64::from)),
            AUXTRACE => {
                self.has_trace = true;
                return Ok(body.u64());
            }
            BUILD_ID => {
                limits::check_entries(self.features.build_ids.len(), "build ids")?;
                self.features.add_build_id(record)
            }
            FEATURE => body.u64().and_then(|feature| self.features.add(feature, body, &mut self.events)),
            EVENT_UPDATE => body.u64().zip(body.u64()).map(|(update, id)| {
                if let Some(event) = self.events.with_id(id).filter(|_| update == NAME_UPDATE) {
                    event.recorded_name = Some(String::from_utf8_lossy(body.text()).into());
                }
            }),
            FINISHED_ROUND => {
                let settled_ns = std::mem::replace(&mut self.last_round_ns, self.latest_ns);
                Some(self.release(settled_ns)?)
            }
            kind if COMPRESSED.contains(&kind) => {
                bail!("its records are compressed; record without -z, or fold the output of perf script")
            }
            _ => Some(()),
        };
        Ok(outcome.map(|()| 0))
    }

    fn enqueue(&mut self, record: &[u8]) -> Result<()> {
        // What perf says of the time before the recording has no time.
        let time = self.events.layout_of(record).and_then(|layout| layout.time_of(record));
        let Some(time) = time.filter(|time| ![0, u64::MAX].contains(time)) else {
            return self.assemble(record);
        };
        self.latest_ns = self.latest_ns.max(time);
        self.queue.push(time, record);
        while self.queue.bytes() > MAX_QUEUED_BYTES
            && let Some(record) = self.queue.pop()
        {
            self.assemble(&record)?;
        }
        Ok(())
    }

    fn release(&mut self, until_ns: u64) -> Result<()> {
        let mut queue = std::mem::take(&mut self.queue);
        queue.drain_until(until_ns, |record| self.assemble(record))?;
        self.queue = queue;
        Ok(())
    }

    fn assemble(&mut self, bytes: &[u8]) -> Result<()> {
        let parsed =
            self.events.layout_of(bytes).and_then(|layout| Some((layout.event, layout.parse(bytes)?)));
        let Some((event, mut record)) = parsed else {
            self.malformed += 1;
            return Ok(());
        };
        match &mut record {
            Record::Mmap(mmap) => self.features.add_build_id_to(&mut mmap.mapping),
            // Events share rings, so it does not say whose records they were.
            Record::Lost(count) => {
                self.lost_records = self.lost_records.saturating_add(std::mem::take(count))
            }
            Record::Sample(sample) => {
                let is_branch_only = !sample.branches.is_call_stack && sample.callchain.0.is_empty();
                self.has_plain_branches |= is_branch_only && !sample.branches.entries.0.is_empty();
                self.has_stack_copies |= !sample.user_stack.is_empty();
                sample.user_registers.take_if(|_| self.features.foreign_architecture().is_some());
            }
            _ => {}
        }
        admit(&mut self.assembler, event, record)
    }

    /// The one that is wanted, or else the first that has samples.
    fn choose_event(&self, wanted: Option<&str>, source: &mut Source) -> Result<usize> {
        let list = &self.events.list;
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

    fn finish(mut self, source: &mut Source, wanted: Option<&str>, ended_ns: u64) -> Result<Profile> {
        ensure!(!self.events.list.is_empty(), DAMAGED);
        let event = self.choose_event(wanted, source)?;
        self.warn(source);
        let all: u64 = (0..self.events.list.len()).map(|index| self.assembler.samples_of(index)).sum();
        let share = u128::from(self.lost_records) * u128::from(self.assembler.samples_of(event));
        self.assembler.add_for(event, Record::Lost((share / u128::from(all.max(1))) as u64))?;

        let chosen = &self.events.list[event];
        let metric = chosen.metric();
        let (period, started_ns) = (chosen.layout.period, self.features.started_ns);
        let mut profile =
            self.assembler.finish(Header { event, metric, period, started_ns, ended_ns, duration_ns: 0 })?;
        profile.mappings.iter_mut().for_each(|mapping| self.features.add_build_id_to(mapping));
        Ok(profile)
    }

    fn warn(&self, source: &mut Source) {
        if self.malformed != 0 {
            source.warn(format!(
                "{} left out",
                counted(self.malformed, "malformed record was", "malformed records were")
            ));
        }
        if self.has_plain_branches {
            source.warn(
                "its branch records are not call stacks, and are left out; record with --call-graph lbr",
            );
        }
        if self.has_trace {
            source.warn("its processor trace is left out");
        }
        if let Some(name) = self.features.foreign_architecture().filter(|_| self.has_stack_copies) {
            source.warn(format!("its stack copies can be unwound only on {name}"));
        }
    }
}
