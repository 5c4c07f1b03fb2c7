//! Where a trace is damaged or lacks something, all around the gap is still exact.

use super::runs::{PLUGINS, STATIC, dump};
use super::truth::{Buffers, Event, Line, Options, Recording, Stream, assert_lines, build, parse_dump};
use crate::support::{Outcome, Workspace};
use std::fs;

/// A decoder looks one packet ahead, so it may stop before the branches of the last good one.
#[track_caller]
fn assert_exact_until(lines: &[Line], stream: &Stream, offset: usize) {
    let last_packet = stream.flow_packets[stream.flow_packets.partition_point(|&packet| packet < offset) - 1];
    let (least, most) = (stream.events_before(last_packet), stream.events_before(offset));
    assert_lines(lines, &most[..lines.len().clamp(least.len(), most.len())]);
}

#[track_caller]
fn assert_one_gap(file: &[u8], stream: &Stream, offset: usize, after: &[Event], warnings: &[&str]) {
    let outcome = dump(file).success();
    let lines = parse_dump(&outcome.stdout);
    let stretches: Vec<_> = lines.split(|line| line.kind == "error").collect();
    assert_eq!(stretches.len(), 2, "not one error: {}", outcome.stderr);
    assert_exact_until(stretches[0], stream, offset);
    assert_lines(stretches[1], after);
    assert_warns(&outcome, warnings);
}

/// With any of these words.
#[track_caller]
fn assert_warns(outcome: &Outcome, words: &[&str]) {
    assert!(words.iter().any(|word| outcome.stderr.contains(word)), "no {words:?} in: {}", outcome.stderr);
}

#[test]
fn damaged_stretch() {
    let whole = STATIC.record(&Options::default());
    let stream = &whole.streams[0];
    for psbs in stream.psbs.windows(2).take(6) {
        let middle = (psbs[0].offset + psbs[1].offset) / 2;
        let start = *stream.flow_packets.iter().find(|&&packet| packet > middle).unwrap();
        let mut damaged = whole.clone();
        // No packet begins like this.
        damaged.streams[0].bytes[start..start + 40].copy_from_slice(&[0x02, 0xff].repeat(20));
        assert_one_gap(&damaged.file(), stream, start, &stream.events_from(start), &["damage"]);
    }
}

#[test]
fn a_damaged_tsc_spoils_only_the_times_near_it() {
    const TSC: u8 = 0x19;
    let mut recording = STATIC.record(&Options::default());
    let stream = &mut recording.streams[0];
    let packet = stream.psbs[2].offset + 16;
    let packet = packet + stream.bytes[packet..].iter().position(|&byte| byte == TSC).unwrap();
    stream.bytes[packet + 7] ^= 0x40;
    let after = stream.events[stream.psbs[4].events_before..].to_vec();
    let outcome = dump(&recording.file()).success();
    let lines = parse_dump(&outcome.stdout);
    assert_eq!(lines.len(), recording.events().len());
    assert_lines(&lines[lines.len() - after.len()..], &after);
}

#[test]
fn lost_records() {
    let record = [2, 24 << 16, 1, 0, 500, 0].map(u32::to_le_bytes).concat();
    let file = [STATIC.record(&Options::default()).pipe(), record].concat();
    assert_warns(&dump(&file).success(), &["500 records were lost"]);
}

#[test]
fn overflow() {
    for start in [2000, 5003, STATIC.steps().count() - 3000] {
        let recording = STATIC.record(&Options { overflow: Some(start..start + 700), ..Options::default() });
        let stream = &recording.streams[0];
        let after = &stream.events[stream.events_before(stream.overflow).len()..];
        assert_one_gap(&recording.file(), stream, stream.overflow, after, &["overflow"]);
    }
}

#[test]
fn full_buffer() {
    let recording = STATIC.record(&Options { full_buffer: Some(4000..7000), ..Options::default() });
    let stream = &recording.streams[0];
    let after = stream.events_from(stream.stored[1].start);
    assert_one_gap(&recording.file(), stream, stream.stored[0].end, &after, &["lost", "full"]);
}

fn with_snapshots(snapshots: Vec<usize>) -> Recording<'static> {
    STATIC.record(&Options { snapshots, ring_bytes: 4096, rounds: 60, ..Options::default() })
}

/// Checks that each event in two snapshots is printed once.
fn assert_snapshots(snapshots: Vec<usize>, overlap: bool) {
    let recording = with_snapshots(snapshots);
    let stream = &recording.streams[0];
    let [first, second] = &stream.stored[..] else { panic!("not two snapshots") };
    assert_eq!(second.start < first.end, overlap);
    let between =
        |start, end| stream.events_from(start).into_iter().filter(move |event| event.used.offset < end);

    let outcome = dump(&recording.file()).success();
    let mut lines = parse_dump(&outcome.stdout);
    if overlap {
        assert_lines(&lines, &Vec::from_iter(between(first.start, second.end)));
    } else {
        // What lies between two snapshots was never asked for, so it need not count as lost.
        lines.retain(|line| line.kind != "error");
        assert_lines(
            &lines,
            &Vec::from_iter(between(first.start, first.end).chain(between(second.start, second.end))),
        );
    }
}

#[test]
fn overlapping_snapshots_give_no_event_twice() {
    assert_snapshots(vec![50_000, 58_000], true);
    // No PSB lies between their ends.
    assert_snapshots(vec![50_000, 50_040], true);
}

#[test]
fn snapshots_that_share_only_a_psb_at_the_very_end_of_the_first() {
    // From each PSB in the last snapshot to the end of the first.
    let distances = |snapshots| {
        let Stream { psbs, stored, .. } = with_snapshots(snapshots).streams.remove(0);
        let (start, end) = (stored.last().unwrap().start, stored[0].end);
        Vec::from_iter(
            psbs.iter().filter(|psb| (start..end).contains(&psb.offset)).map(|psb| end - psb.offset),
        )
    };
    let first = (50_000..60_000).step_by(100).find(|&step| distances(vec![step]).pop() < Some(80)).unwrap();
    let second = (first + 12_000..100_000).step_by(500).find(|&step| distances(vec![first, step]).len() == 1);
    assert_snapshots(vec![first, second.unwrap()], true);
}

#[test]
fn snapshots_far_apart() {
    assert_snapshots(vec![40_000, 100_000], false);
}

/// The file says that `first.so` was called `name`.
fn assert_library_is_skipped(name: &str, warnings: &[&str]) {
    let recording = PLUGINS.record(&Options::default());
    let (stream, mut file) = (&recording.streams[0], recording.file());
    while let Some(at) = file.windows(name.len()).position(|bytes| bytes == b"first.so") {
        file[at..at + name.len()].copy_from_slice(name.as_bytes());
    }
    let outcome = dump(&file).success();
    assert_warns(&outcome, &[name]);
    assert_warns(&outcome, warnings);

    let is_entry =
        |event: &Event| event.kind == "call" && event.place.symbol.names.contains(&"run_plugin".into());
    let entry = stream.events.iter().position(is_entry).unwrap();
    let lines = parse_dump(&outcome.stdout);
    let stretches: Vec<_> = lines.split(|line| line.kind == "error").collect();
    // The call into the library has an address, but no name.
    let (call, before) = stretches[0].split_last().unwrap();
    assert_lines(before, &stream.events[..entry]);
    assert_eq!((call.kind, call.address), ("call", stream.events[entry].place.address));
    assert!(call.symbol != "run_plugin", "the name is from another build");

    let library = PLUGINS.mappings().find(|mapping| mapping.path.ends_with("first.so")).unwrap();
    let mut later = stream.psbs.iter().filter(|psb| psb.events_before > entry);
    let psb = later.find(|psb| psb.start.is_none_or(|start| library.place(start.place.address).is_none()));
    assert_lines(stretches.last().unwrap(), &stream.events_from(psb.unwrap().offset));
}

#[test]
fn missing_library() {
    assert_library_is_skipped("amiss.so", &["No such file", "missing"]);
}

#[test]
fn rebuilt_library() {
    build("plugin.c", "newer.so", &["-DWORK=first_work", "-DROUNDS=6"]);
    assert_library_is_skipped("newer.so", &["build"]);
}

#[test]
fn file_cut_off() {
    let recording = STATIC.record(&Options { chunk_bytes: 1000, ..Options::default() });
    let (stream, file) = (&recording.streams[0], recording.file());
    let chunk = stream.stored[2].clone();
    let chunk_at = file.windows(chunk.len()).position(|bytes| *bytes == stream.bytes[chunk.clone()]).unwrap();
    let cut = *stream.flow_packets.iter().find(|&&packet| packet > chunk.start + 600).unwrap();

    let outcome = dump(&file[..chunk_at + cut - chunk.start]).success();
    let mut lines = parse_dump(&outcome.stdout);
    let last = lines.pop().unwrap();
    assert!(["end", "error"].contains(&last.kind), "{last:?}");
    assert_exact_until(&lines, stream, cut);
    assert_warns(&outcome, &["truncated"]);
}

#[test]
fn random_damage_never_crashes_or_hangs() {
    let workspace = Workspace::new();
    let recording =
        STATIC.record(&Options { buffers: Buffers::PerCpu, chunk_bytes: 900, ..Options::default() });
    for seed in 1..=90_u64 {
        let mut state = seed;
        let mut random = |limit: usize| {
            state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
            (state >> 33) as usize % limit
        };
        let mut damage = |bytes: &mut [u8]| {
            for _ in 0..1 + random(20) {
                bytes[random(bytes.len())] = [0, 0xff, random(256) as u8, random(256) as u8][random(4)];
            }
        };
        // The packets, the headers and first records, or anything.
        let mut damaged = recording.clone();
        if seed % 3 == 0 {
            damaged.streams.iter_mut().for_each(|stream| damage(&mut stream.bytes));
        }
        let mut file = damaged.file();
        match seed % 3 {
            1 => damage(&mut file[104..1200]),
            2 => damage(&mut file),
            _ => {}
        }
        fs::write(workspace.path("perf.data"), file).unwrap();
        let arguments: &[&str] =
            if seed % 4 == 0 { &["report", "perf.data"] } else { &["trace", "dump", "perf.data"] };
        let Outcome { status, stderr, .. } = workspace.sigprof(arguments);
        let is_refused = status.code() == Some(1) && !stderr.is_empty() && seed % 3 != 0;
        assert!(
            (status.success() || is_refused) && !stderr.contains("panicked"),
            "seed {seed}: {status}\n{stderr}"
        );
    }
}
