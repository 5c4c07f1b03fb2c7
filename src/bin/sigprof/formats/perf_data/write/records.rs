//! The file's events, and their records.

use super::trace_file::{ThreadTrace, TraceFile};
use crate::base::os::perf::Attributes;
use crate::base::os::perf::attributes::{EXCLUDE_HYPERVISOR, EXCLUDE_KERNEL, TYPE_SOFTWARE};
use crate::perf::attributes::{BUILD_IDS, DUMMY, PROCESS_RECORDS, SAMPLE_ID_ALL};
use crate::perf::record::{MISC_BUILD_ID, MISC_FLAG, MISC_USER, Mmap, Task, kind};
use crate::perf::{Fields, Record, intel_pt};
use std::os::unix::ffi::OsStrExt;

/// The ids of the two events.
const TRACE: u64 = 1;
const PROCESSES: u64 = 2;

/// The instruction, the thread, the time and the event's id.
const SAMPLE_TYPE: u64 = 1 << 0 | 1 << 1 | 1 << 2 | 1 << 16;

const MAX_BUILD_ID_BYTES: usize = 20;

pub struct Event<'a> {
    pub name: &'a str,
    pub id: u64,
    pub attributes: Vec<u8>,
}

pub fn events(file: &TraceFile) -> [Event<'_>; 2] {
    let flags = EXCLUDE_KERNEL | PROCESS_RECORDS | BUILD_IDS;
    let dummy = Attributes { kind: TYPE_SOFTWARE, config: DUMMY, period: 1, flags, ..Attributes::default() };
    [(&*file.event_name, TRACE, file.settings.attributes), ("dummy:u", PROCESSES, dummy)].map(
        |(name, id, own)| {
            let (size, flags) =
                (size_of::<Attributes>() as u32, own.flags | EXCLUDE_HYPERVISOR | SAMPLE_ID_ALL);
            let attributes = Attributes { size, flags, sample_type: SAMPLE_TYPE, ..own };
            Event { name, id, attributes: Fields::default().words(&attributes.to_words()).0 }
        },
    )
}

pub fn trace_info(file: &TraceFile) -> Vec<u8> {
    let (settings, time) = (&file.settings, file.tsc_conversion.unwrap_or_default());
    let (has_switches, is_snapshot, is_per_cpu, filter_bytes) = (0, 1, 0, 0);
    Fields::default()
        .halves(&[intel_pt::KIND, 0])
        .words(&[settings.attributes.kind.into()])
        .words(&[time.shift.into(), time.multiplier, time.zero, file.tsc_conversion.is_some().into()])
        .words(&[settings.tsc_bit, settings.no_return_compression_bit, has_switches, is_snapshot, is_per_cpu])
        .words(&[
            settings.mtc_bit,
            settings.mtc_period_bits,
            settings.tsc_to_crystal.0,
            settings.tsc_to_crystal.1,
        ])
        .words(&[
            settings.cyc_bit,
            settings.max_non_turbo_ratio,
            filter_bytes,
            settings.has_event_trace.into(),
        ])
        .record(kind::AUXTRACE_INFO, 0)
}

pub fn trace_start(task: Task) -> Vec<u8> {
    trailer(Fields::default().halves(&[task.pid, task.tid]), task, 0, TRACE).record(kind::ITRACE_START, 0)
}

/// The trace follows it, with zeros up to a whole word. Those are PAD packets.
pub fn trace_head(index: usize, trace: &ThreadTrace) -> Vec<u8> {
    Fields::default()
        .words(&[trace.bytes.len().next_multiple_of(8) as u64, 0, trace.reference_tsc])
        .halves(&[index as u32, trace.task.tid, intel_pt::NO_CPU, 0])
        .record(kind::AUXTRACE, 0)
}

/// None for a kind that does not belong in the file.
pub fn encode(time_ns: u64, record: &Record) -> Option<Vec<u8>> {
    let fields = Fields::default();
    let family = |task: Task, parent: Task| {
        Fields::default().halves(&[task.pid, parent.pid, task.tid, parent.tid]).words(&[time_ns])
    };
    let (kind, misc, task, fields) = match *record {
        Record::Mmap(ref mmap) => {
            let (misc, fields) = mapping(mmap);
            (kind::MMAP2, misc, Task { pid: mmap.pid, tid: mmap.pid }, fields)
        }
        Record::Comm { task, ref name, is_exec } => {
            let misc = if is_exec { MISC_FLAG } else { 0 };
            (kind::COMM, misc, task, fields.halves(&[task.pid, task.tid]).text(name.as_bytes()))
        }
        Record::Fork { task, parent, .. } => (kind::FORK, 0, parent, family(task, parent)),
        Record::Exit(task) => (kind::EXIT, 0, task, family(task, task)),
        Record::Lost(count) => (kind::LOST, 0, Task::default(), fields.words(&[PROCESSES, count])),
        _ => return None,
    };
    Some(trailer(fields, task, time_ns, PROCESSES).record(kind, misc))
}

fn mapping(Mmap { pid, mapping, .. }: &Mmap) -> (u16, Fields) {
    let (id, length) = build_id(&mapping.build_id).unwrap_or_default();
    let fields = Fields::default()
        .halves(&[*pid, *pid])
        .words(&[mapping.start, mapping.end - mapping.start, mapping.file_offset])
        .halves(&[length])
        .bytes(&id)
        .halves(&[(libc::PROT_READ | libc::PROT_EXEC) as u32, libc::MAP_PRIVATE as u32])
        .text(mapping.path.as_os_str().as_bytes());
    (MISC_USER | if length == 0 { 0 } else { MISC_BUILD_ID }, fields)
}

/// With its length. None if there is none, or it does not fit.
pub fn build_id(hex: &str) -> Option<([u8; MAX_BUILD_ID_BYTES], u32)> {
    let (mut id, length) = ([0; MAX_BUILD_ID_BYTES], hex.len() / 2);
    for index in 0..length {
        *id.get_mut(index)? = u8::from_str_radix(hex.get(2 * index..2 * index + 2)?, 16).ok()?;
    }
    (length != 0).then_some((id, length as u32))
}

fn trailer(fields: Fields, task: Task, time_ns: u64, event: u64) -> Fields {
    fields.halves(&[task.pid, task.tid]).words(&[time_ns, event])
}
