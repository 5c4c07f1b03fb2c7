//! A timeline for Perfetto: a track for each thread, and a slice for each call. The messages are part of its schema.

use crate::profile::{PROCESS_NAME, THREAD_NAME};
use crate::trace::Decoder;
use crate::trace::stacks::{Absence, Change, Survey};
use anyhow::Result;
use foldhash::HashSet;
use prost::Message;
use std::io::Write;

/// `Trace.packet`: field 1, with a length.
const PACKET_TAG: u8 = 0x0a;
const SEQUENCE: u32 = 1;
/// `sequence_flags`, for the names that the sequence has defined.
const CLEARS_NAMES: u32 = 1;
const NEEDS_NAMES: u32 = 2;

/// `TrackEvent.type`.
const BEGIN: i32 = 1;
const END: i32 = 2;
const INSTANT: i32 = 3;

/// Their ids count from 1, and those of functions follow.
const MARKS: [&str; 3] = ["[system call]", "[untraced]", "[gap in the trace]"];

#[derive(Message)]
struct TracePacket {
    #[prost(uint64, optional, tag = "8")]
    timestamp: Option<u64>,
    #[prost(uint32, tag = "10")]
    trusted_packet_sequence_id: u32,
    #[prost(message, optional, tag = "11")]
    track_event: Option<TrackEvent>,
    #[prost(message, optional, tag = "12")]
    interned_data: Option<InternedData>,
    #[prost(uint32, tag = "13")]
    sequence_flags: u32,
    #[prost(message, optional, tag = "60")]
    track_descriptor: Option<TrackDescriptor>,
}

#[derive(Message)]
struct TrackEvent {
    #[prost(int32, tag = "9")]
    r#type: i32,
    #[prost(uint64, optional, tag = "10")]
    name_iid: Option<u64>,
    #[prost(uint64, tag = "11")]
    track_uuid: u64,
}

#[derive(Message)]
struct InternedData {
    #[prost(message, repeated, tag = "2")]
    event_names: Vec<EventName>,
}

#[derive(Message)]
struct EventName {
    #[prost(uint64, tag = "1")]
    iid: u64,
    #[prost(string, tag = "2")]
    name: String,
}

#[derive(Message)]
struct TrackDescriptor {
    #[prost(uint64, tag = "1")]
    uuid: u64,
    #[prost(message, optional, tag = "3")]
    process: Option<ProcessDescriptor>,
    #[prost(message, optional, tag = "4")]
    thread: Option<ThreadDescriptor>,
}

#[derive(Message)]
struct ProcessDescriptor {
    #[prost(int32, required, tag = "1")]
    pid: i32,
    #[prost(string, optional, tag = "6")]
    process_name: Option<String>,
}

#[derive(Message)]
struct ThreadDescriptor {
    #[prost(int32, required, tag = "1")]
    pid: i32,
    #[prost(int32, required, tag = "2")]
    tid: i32,
    #[prost(string, optional, tag = "5")]
    thread_name: Option<String>,
}

pub fn write(decoder: &mut Decoder, survey: &Survey, out: &mut dyn Write) -> Result<()> {
    let mut bytes = Vec::new();
    let mut put = |packet: TracePacket| -> Result<()> {
        bytes.clear();
        bytes.push(PACKET_TAG);
        TracePacket { trusted_packet_sequence_id: SEQUENCE, ..packet }.encode_length_delimited(&mut bytes)?;
        Ok(out.write_all(&bytes)?)
    };
    let names = MARKS.into_iter().chain(decoder.functions().iter().map(|function| &*function.name));
    let event_names = (1..).zip(names).map(|(iid, name)| EventName { iid, name: name.into() }).collect();
    let interned_data = Some(InternedData { event_names });
    put(TracePacket { interned_data, sequence_flags: CLEARS_NAMES, ..TracePacket::default() })?;
    for track in tracks(decoder, survey) {
        put(TracePacket { track_descriptor: Some(track), ..TracePacket::default() })?;
    }
    survey.replay(decoder, |step| {
        let (r#type, name_iid) = match step.change {
            Change::Pause(Absence::Syscall) => (BEGIN, Some(1)),
            Change::Pause(Absence::Untraced) => (BEGIN, Some(2)),
            Change::Gap => (INSTANT, Some(3)),
            Change::Enter(function) => (BEGIN, Some(MARKS.len() as u64 + 1 + u64::from(function))),
            Change::Leave | Change::Resume => (END, None),
            Change::Begin | Change::Reveal(_) => return Ok(()),
        };
        let track_event = Some(TrackEvent { r#type, name_iid, track_uuid: step.thread as u64 + 1 });
        let timestamp = Some(step.time_ns);
        put(TracePacket { timestamp, track_event, sequence_flags: NEEDS_NAMES, ..TracePacket::default() })
    })
}

/// A thread's id is its index, counted from 1.
fn tracks(decoder: &Decoder, survey: &Survey) -> Vec<TrackDescriptor> {
    let (mut tracks, mut pids) = (Vec::new(), HashSet::default());
    for (uuid, task) in (1..).zip(survey.tasks()) {
        let (labels, pid, tid) = (decoder.labels(task), task.pid as i32, task.tid as i32);
        let name = |key| labels.get(key).map(ToString::to_string);
        if pids.insert(pid) {
            let process = Some(ProcessDescriptor { pid, process_name: name(PROCESS_NAME) });
            tracks.push(TrackDescriptor { uuid: uuid | 1 << 32, process, thread: None });
        }
        let thread = Some(ThreadDescriptor { pid, tid, thread_name: name(THREAD_NAME) });
        tracks.push(TrackDescriptor { uuid, process: None, thread });
    }
    tracks
}
