//! profile.proto, with the sample types of Go's CPU profile.

use super::named::{Named, Sample, fixed};
use crate::base::crc;
use crate::sampler::output::State;
use crate::sampler::output::proto::fields::{
    Fixed, ID, function, label, line, location, mapping, profile, sample, value_type,
};
use crate::sampler::run::Engine;
use crate::sampler::totals::TOTALS;
use crate::session::taps::Recording;
use std::collections::HashMap;

const GZIP_HEAD: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 3];
/// A low level, because the host pays for it.
const GZIP_LEVEL: u8 = 2;
const DELIMITED: u32 = 2;

#[derive(Default)]
struct Message(Vec<u8>);

impl Message {
    /// Zeros are left out, as protobuf has it.
    fn of(numbers: &[(u32, u64)]) -> Self {
        let mut message = Self::default();
        for &(field, value) in numbers.iter().filter(|&&(_, value)| value != 0) {
            message.varint((field << 3).into());
            message.varint(value);
        }
        message
    }

    fn packed(values: impl IntoIterator<Item = u64>) -> Self {
        let mut message = Self::default();
        values.into_iter().for_each(|value| message.varint(value));
        message
    }

    fn varint(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.0.push(value as u8 | 0x80);
            value >>= 7;
        }
        self.0.push(value as u8);
    }

    fn add(&mut self, field: u32, contents: &Self) {
        self.add_bytes(field, &contents.0);
    }

    fn add_bytes(&mut self, field: u32, bytes: &[u8]) {
        self.varint((field << 3 | DELIMITED).into());
        self.varint(bytes.len() as u64);
        self.0.extend_from_slice(bytes);
    }
}

#[derive(Default)]
struct Strings {
    table: Message,
    indices: HashMap<Box<[u8]>, u64>,
}

impl Strings {
    fn index(&mut self, text: impl AsRef<[u8]>) -> u64 {
        let (text, next) = (text.as_ref(), self.indices.len() as u64);
        self.indices.get(text).copied().unwrap_or_else(|| {
            // Readers refuse a profile that has a string which is not UTF-8.
            self.table.add_bytes(profile::STRING, String::from_utf8_lossy(text).as_bytes());
            self.indices.insert(text.into(), next);
            next
        })
    }
}

pub fn encode(recording: &Recording, named: &Named) -> Vec<u8> {
    let mut strings = Strings::default();
    strings.index("");
    let mut out = header(recording, &mut strings);
    add_code(&mut out, named, &mut strings);
    let pid = std::process::id();
    for sample in &named.samples {
        out.add(profile::SAMPLE, &sample_message(sample, pid, &named.program_name, &mut strings));
    }
    out.0.extend(strings.table.0);
    out.0
}

fn header(recording: &Recording, strings: &mut Strings) -> Message {
    let mut value_type = |name: &str, unit: &str| {
        Message::of(&[(value_type::NAME, strings.index(name)), (value_type::UNIT, strings.index(unit))])
    };
    let (mut out, shape) = (Message::default(), recording.shape);
    let metric = value_type(&recording.metric, shape.unit.name());
    out.add(profile::SAMPLE_TYPE, &value_type(fixed(Fixed::Samples), fixed(Fixed::Count)));
    out.add(profile::SAMPLE_TYPE, &metric);
    out.add(profile::PERIOD_TYPE, &metric);
    let timer = if shape.engine == Engine::Thread { "engine=thread" } else { "engine=timer" };
    let mut comment =
        |starts: u64, text| (profile::COMMENT, if starts == 0 { 0 } else { strings.index(text) });
    let numbers = [
        (profile::PERIOD, shape.sample_value),
        (profile::TIME, recording.started_ns),
        (profile::DURATION, recording.duration_ns),
        comment(TOTALS.perf_starts.get(), "engine=perf"),
        comment(TOTALS.timer_starts.get(), timer),
    ];
    out.0.extend(Message::of(&numbers).0);
    out
}

/// Each id is one more than an index.
fn add_code(out: &mut Message, named: &Named, strings: &mut Strings) {
    let (mut functions, mut is_used) = (HashMap::new(), vec![false; named.mappings.len()]);
    for (id, location) in (1..).zip(&named.locations) {
        let next = functions.len() as u64 + 1;
        let function = *functions.entry(named.function(location)).or_insert_with_key(|function| {
            let fields = [
                (ID, next),
                (function::NAME, strings.index(&*function.name)),
                (function::SYMBOL, strings.index(function.symbol.as_deref().unwrap_or_default())),
                (function::FILE, strings.index(function.file)),
            ];
            out.add(profile::FUNCTION, &Message::of(&fields));
            next
        });
        let mapping =
            location.mapping.inspect(|&index| is_used[index] = true).map_or(0, |index| index as u64 + 1);
        let mut message =
            Message::of(&[(ID, id), (location::MAPPING, mapping), (location::ADDRESS, location.address)]);
        message.add(
            location::LINE,
            &Message::of(&[(line::FUNCTION, function), (line::NUMBER, location.line.into())]),
        );
        out.add(profile::LOCATION, &message);
    }
    // Readers take the first for the program.
    for ((id, entry), _) in
        (1..).zip(&named.mappings).zip(is_used).filter(|&((id, _), is_used)| is_used || id == 1)
    {
        let fields = [
            (ID, id),
            (mapping::START, entry.start),
            (mapping::END, entry.end),
            (mapping::FILE_OFFSET, entry.file_offset),
            (mapping::PATH, strings.index(entry.path)),
            (mapping::BUILD_ID, strings.index(entry.build_id)),
            (mapping::HAS_FUNCTIONS, 1),
        ];
        out.add(profile::MAPPING, &Message::of(&fields));
    }
}

fn sample_message(sample: &Sample, pid: u32, program_name: &str, strings: &mut Strings) -> Message {
    let mut out = Message::default();
    out.add(sample::LOCATIONS, &Message::packed(sample.stack.iter().map(|&index| u64::from(index) + 1)));
    let values = [sample.weight.samples, sample.weight.value].map(|value| value.min(i64::MAX as u64));
    out.add(sample::VALUES, &Message::packed(values));
    let state = match sample.whose.state {
        None => Fixed::Empty,
        Some(State::Waiting) => Fixed::Waiting,
        Some(State::Running) => Fixed::Running,
    };
    let ours = [
        (Fixed::ProcessId, label::NUMBER, pid.into()),
        (Fixed::ProcessName, label::TEXT, strings.index(program_name)),
        (Fixed::ThreadId, label::NUMBER, sample.whose.tid as u64),
        (Fixed::State, label::TEXT, strings.index(fixed(state))),
        (Fixed::ThreadName, label::TEXT, strings.index(&*sample.thread_name)),
    ];
    for (key, field, value) in ours.into_iter().filter(|&(_, _, value)| value != 0) {
        out.add(sample::LABEL, &Message::of(&[(label::KEY, strings.index(fixed(key))), (field, value)]));
    }
    for (key, value) in sample.whose.labels.pairs() {
        let (key, value) = (strings.index(key.bytes()), strings.index(value.bytes()));
        out.add(sample::LABEL, &Message::of(&[(label::KEY, key), (label::TEXT, value)]));
    }
    out
}

pub fn gzip(bytes: &[u8]) -> Vec<u8> {
    let packed = miniz_oxide::deflate::compress_to_vec(bytes, GZIP_LEVEL);
    [&GZIP_HEAD[..], &packed, &crc::checksum(bytes).to_le_bytes(), &(bytes.len() as u32).to_le_bytes()]
        .concat()
}
