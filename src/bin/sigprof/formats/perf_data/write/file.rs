//! Lays the parts out. All offsets are known before the first byte is written, so a pipe can take them.

use super::super::header::{FileHeader, MAGIC};
use super::super::sections::Section;
use super::trace_file::TraceFile;
use super::{features, records};
use crate::perf::Fields;
use std::io::{self, Write};

const ID_BYTES: u64 = 8;

pub fn write(file: &TraceFile, out: &mut dyn Write) -> io::Result<()> {
    let events = records::events(file);
    let mut ids_and_events = Fields::default().words(&events.each_ref().map(|event| event.id));
    let events_offset = (FileHeader::BYTES + ids_and_events.0.len()) as u64;
    for (event, index) in events.iter().zip(0..) {
        let ids = [FileHeader::BYTES as u64 + index * ID_BYTES, ID_BYTES];
        ids_and_events = ids_and_events.bytes(&event.attributes).words(&ids);
    }
    let data_offset = (FileHeader::BYTES + ids_and_events.0.len()) as u64;

    let mut sideband = records::trace_info(file);
    sideband.extend(file.traces.iter().flat_map(|trace| records::trace_start(trace.task)));
    sideband.extend(
        file.records.iter().filter_map(|(time_ns, record)| records::encode(*time_ns, record)).flatten(),
    );
    let heads: Vec<_> =
        file.traces.iter().enumerate().map(|(index, trace)| records::trace_head(index, trace)).collect();
    let (mut parts, mut index, mut offset) =
        (vec![&sideband[..]], Vec::new(), data_offset + sideband.len() as u64);
    for (head, trace) in heads.iter().zip(&file.traces) {
        let padded_bytes = trace.bytes.len().next_multiple_of(8);
        parts.extend([head, &trace.bytes, &[0; 8][..padded_bytes - trace.bytes.len()]]);
        index.push([offset, head.len() as u64]);
        offset += (head.len() + padded_bytes) as u64;
    }

    let features = features::all(file, &events, &index);
    let event_bytes = events[0].attributes.len() as u64 + Section::BYTES;
    let header = Fields::default()
        .bytes(MAGIC)
        .words(&[FileHeader::BYTES as u64, event_bytes])
        .words(&[events_offset, data_offset - events_offset, data_offset, offset - data_offset, 0, 0])
        .words(&[features.iter().map(|(bit, _)| 1 << bit).sum(), 0, 0, 0]);
    let mut table = Fields::default();
    offset += features.len() as u64 * Section::BYTES;
    for (_, Fields(bytes)) in &features {
        table = table.words(&[offset, bytes.len() as u64]);
        offset += bytes.len() as u64;
    }
    parts.push(&table.0);
    parts.extend(features.iter().map(|(_, Fields(bytes))| &bytes[..]));
    [&header.0[..], &ids_and_events.0].into_iter().chain(parts).try_for_each(|part| out.write_all(part))
}
