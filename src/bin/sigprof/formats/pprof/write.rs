//! Writes each thing before whatever refers to it, so that any start of the file is a profile.

use super::messages::{self, Label, ValueType, field};
use super::moments;
use crate::profile::{LabelValue, Labels, Metric, Profile};
use anyhow::Result;
use foldhash::fast::RandomState;
use indexmap::IndexSet;
use prost::Message;
use prost::encoding::{self, WireType};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;

const FLUSH_BYTES: usize = 1 << 16;
const MOMENTS_IN_A_RECORD: usize = 500_000;

struct Encoder<'a> {
    out: &'a mut dyn Write,
    pending: Vec<u8>,
    strings: IndexSet<&'a [u8], RandomState>,
}

pub fn write(profile: &Profile, out: &mut dyn Write) -> Result<()> {
    let mut encoder = Encoder { out, pending: Vec::new(), strings: IndexSet::default() };
    encoder.string("");
    let has_counts = profile.metric != Metric::samples();
    encoder.header(profile, has_counts)?;
    encoder.mappings(profile)?;
    encoder.code(profile)?;

    let label_sets: Vec<Vec<Label>> =
        profile.label_sets.iter().map(|labels| encoder.labels(labels)).collect();
    let mut message = messages::Sample::default();
    for sample in profile.samples.iter() {
        message.clear();
        message.locations.extend(sample.stack.iter().map(|&location| id(location)));
        message.values.extend(has_counts.then_some(sample.count as i64));
        message.values.push(sample.value as i64);
        message.labels.extend(&label_sets[sample.labels as usize]);
        // A long run in one place would pass the limit on a field, so the rest go into records of no weight.
        let mut batches = sample.moments.chunks(MOMENTS_IN_A_RECORD);
        moments::encode(batches.next().unwrap_or_default(), &mut message.moments);
        encoder.message(field::SAMPLE, &message)?;
        for batch in batches {
            message.values.fill(0);
            message.moments.clear();
            moments::encode(batch, &mut message.moments);
            encoder.message(field::SAMPLE, &message)?;
        }
    }
    Ok(encoder.out.write_all(&encoder.pending)?)
}

fn id(index: u32) -> u64 {
    u64::from(index) + 1
}

impl<'a> Encoder<'a> {
    fn message(&mut self, field: u32, message: &impl Message) -> Result<()> {
        encoding::message::encode(field, message, &mut self.pending);
        if self.pending.len() >= FLUSH_BYTES {
            self.out.write_all(&self.pending)?;
            self.pending.clear();
        }
        Ok(())
    }

    fn number(&mut self, field: u32, number: u64) {
        encoding::uint64::encode(field, &number.min(i64::MAX as u64), &mut self.pending);
    }

    /// Returns its index.
    fn string(&mut self, text: &'a (impl AsRef<[u8]> + ?Sized)) -> u64 {
        let bytes = text.as_ref();
        let (index, is_new) = self.strings.insert_full(bytes);
        if is_new {
            encoding::encode_key(field::STRING, WireType::LengthDelimited, &mut self.pending);
            encoding::encode_varint(bytes.len() as u64, &mut self.pending);
            self.pending.extend_from_slice(bytes);
        }
        index as u64
    }

    fn header(&mut self, profile: &'a Profile, has_counts: bool) -> Result<()> {
        if has_counts {
            let counts = ValueType { name: self.string("samples"), unit: self.string("count") };
            self.message(field::SAMPLE_TYPE, &counts)?;
        }
        let metric =
            ValueType { name: self.string(&profile.metric.name), unit: self.string(&profile.metric.unit) };
        self.message(field::SAMPLE_TYPE, &metric)?;
        self.message(field::PERIOD_TYPE, &metric)?;
        self.number(field::PERIOD, profile.period);
        self.number(field::TIME, profile.started_ns);
        self.number(field::DURATION, profile.duration_ns);
        for comment in &profile.comments {
            let comment = self.string(comment);
            self.number(field::COMMENT, comment);
        }
        Ok(())
    }

    /// The flags stop pprof from looking for the binaries, which may be gone or rebuilt.
    fn mappings(&mut self, profile: &'a Profile) -> Result<()> {
        let mut messages: Vec<messages::Mapping> = Vec::new();
        for (mapping, index) in profile.mappings.iter().zip(0..) {
            messages.push(messages::Mapping {
                id: id(index),
                start: mapping.start,
                end: mapping.end,
                file_offset: mapping.file_offset,
                path: self.string(mapping.path.as_os_str().as_bytes()),
                build_id: self.string(&mapping.build_id),
                ..Default::default()
            });
        }
        for location in &profile.locations {
            let Some(mapping) = location.mapping.map(|index| &mut messages[index as usize]) else { continue };
            for line in &location.lines {
                mapping.has_functions = true;
                mapping.has_files |= !profile.functions[line.function as usize].file.is_empty();
                mapping.has_line_numbers |= line.number != 0;
                mapping.has_inlined_frames |= line.number != 0 || location.lines.len() > 1;
            }
        }
        messages.iter().try_for_each(|mapping| self.message(field::MAPPING, mapping))
    }

    fn code(&mut self, profile: &'a Profile) -> Result<()> {
        for (function, index) in profile.functions.iter().zip(0..) {
            let [name, symbol, file] =
                [&function.name, &function.symbol, &function.file].map(|text| self.string(text));
            self.message(field::FUNCTION, &messages::Function { id: id(index), name, symbol, file })?;
        }
        for (location, index) in profile.locations.iter().zip(0..) {
            let lines = location.lines.iter();
            let lines =
                lines.map(|line| messages::Line { function: id(line.function), number: line.number.into() });
            let (mapping, address) = (location.mapping.map_or(0, id), location.address);
            let message = messages::Location { id: id(index), mapping, address, lines: lines.collect() };
            self.message(field::LOCATION, &message)?;
        }
        Ok(())
    }

    fn labels(&mut self, labels: &'a Labels) -> Vec<Label> {
        let label = |(key, value): &'a (String, LabelValue)| {
            let key = self.string(key);
            match value {
                LabelValue::Text(text) => Label { key, text: self.string(text), number: 0, unit: 0 },
                LabelValue::Number(number, unit) => {
                    Label { key, text: 0, number: *number, unit: self.string(unit) }
                }
            }
        };
        labels.0.iter().map(label).collect()
    }
}
