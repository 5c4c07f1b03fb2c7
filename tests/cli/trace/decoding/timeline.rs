//! `sigprof convert` to a Perfetto timeline, read back with Perfetto's schema, and traces as profiles.

use super::runs::{ATTACHED, SIGNALS, THREADS};
use super::truth::{Buffers, Options, Run, Stacks, Timing};
use crate::support::{Workspace, skip, source};
use serde_json::Value;
use std::collections::{BTreeMap, HashMap};
use std::fs;

#[derive(Default)]
struct Timeline {
    /// The time in which each stack of slices was the whole stack.
    spans: BTreeMap<String, u64>,
    instants: Vec<String>,
    /// Each tid's pid and name.
    threads: BTreeMap<u64, (u64, String)>,
    times: Vec<u64>,
}

/// JSON has 64-bit numbers as text.
fn number(value: &Value) -> u64 {
    value.as_u64().unwrap_or_else(|| value.as_str().unwrap().parse().unwrap())
}

fn traced(run: &Run, options: &Options) -> Workspace {
    let workspace = Workspace::new();
    fs::write(workspace.path("perf.data"), run.record(options).file()).unwrap();
    workspace
}

impl Timeline {
    fn of(workspace: &Workspace, test: &str) -> Option<Self> {
        let Some(python) = std::env::var_os("SIGPROF_TEST_PERFETTO") else {
            skip(test, "SIGPROF_TEST_PERFETTO does not name a Python that has Perfetto's package");
            return None;
        };
        workspace.sigprof(&["convert", "perf.data", "-o", "out.pftrace"]).success();
        let script = source("tests/programs/trace/read_timeline.py");
        let packets =
            workspace.run(workspace.command(python).arg(script).arg("out.pftrace")).success().stdout;

        let (mut timeline, mut names) = (Self::default(), HashMap::new());
        let mut tracks = HashMap::<u64, (Vec<String>, u64)>::new();
        for packet in packets.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()) {
            assert_eq!(packet["trusted_packet_sequence_id"], 1);
            for entry in packet["interned_data"]["event_names"].as_array().into_iter().flatten() {
                names.insert(number(&entry["iid"]), entry["name"].as_str().unwrap().to_owned());
            }
            if let Some(thread) = packet["track_descriptor"].get("thread") {
                let name = thread["thread_name"].as_str().unwrap().into();
                timeline.threads.insert(number(&thread["tid"]), (number(&thread["pid"]), name));
                tracks.insert(number(&packet["track_descriptor"]["uuid"]), Default::default());
            }
            let Some(event) = packet.get("track_event") else { continue };
            let (stack, since) = tracks.get_mut(&number(&event["track_uuid"])).expect("no such track");
            let time = number(&packet["timestamp"]);
            assert!(time >= *since, "a track goes back in time");
            if !stack.is_empty() && time != *since {
                *timeline.spans.entry(stack.join(";")).or_default() += time - *since;
            }
            *since = time;
            timeline.times.push(time);
            let name = || names[&number(&event["name_iid"])].clone();
            match event["type"].as_str().unwrap() {
                "TYPE_SLICE_BEGIN" => stack.push(name()),
                "TYPE_SLICE_END" => assert!(stack.pop().is_some(), "an end with no beginning"),
                _ => timeline.instants.push(name()),
            }
        }
        assert!(tracks.values().all(|(stack, _)| stack.is_empty()), "a slice has no end");
        Some(timeline)
    }
}

#[test]
fn without_times_each_slice_is_as_long_as_its_instructions() {
    let workspace = traced(&SIGNALS, &Options { timing: Timing::None, ..Options::default() });
    let Some(timeline) = Timeline::of(&workspace, "without_times_each_slice_is_as_long_as_its_instructions")
    else {
        return;
    };
    let folded: String = timeline.spans.iter().map(|(stack, span)| format!("{stack} {span}\n")).collect();
    Stacks::of(&SIGNALS).assert_same(&folded);
}

#[test]
fn each_thread_has_a_track_that_covers_its_events() {
    let options = Options { buffers: Buffers::PerCpu, ..Options::default() };
    let (workspace, events) = (traced(&THREADS, &options), THREADS.record(&options).events());
    let Some(timeline) = Timeline::of(&workspace, "each_thread_has_a_track_that_covers_its_events") else {
        return;
    };
    let pid = u64::from(events[0].tid);
    let threads: BTreeMap<_, _> =
        events.iter().map(|it| (u64::from(it.tid), (pid, "threads".into()))).collect();
    assert!(threads.len() > 1);
    assert_eq!(timeline.threads, threads);
    let ends = [events[0], events[events.len() - 1]].map(|event| event.used.time_ns);
    assert_eq!([timeline.times.iter().min(), timeline.times.iter().max()].map(|it| *it.unwrap()), ends);

    // The profile has the same times, without those outside the trace.
    let (outside, inside): (Vec<_>, Vec<_>) = timeline
        .spans
        .into_iter()
        .partition(|(stack, _)| ["[system call]", "[untraced]"].iter().any(|mark| stack.ends_with(mark)));
    assert!(outside.iter().any(|(stack, _)| stack.ends_with("[system call]")));
    assert_eq!(BTreeMap::from_iter(workspace.folded("perf.data")), BTreeMap::from_iter(inside));
}

#[test]
fn a_gap_is_marked() {
    let workspace = traced(&ATTACHED, &Options { overflow: Some(400..600), ..Options::default() });
    let Some(timeline) = Timeline::of(&workspace, "a_gap_is_marked") else { return };
    assert_eq!(timeline.instants, ["[gap in the trace]"]);
}

#[test]
fn a_trace_is_a_profile_of_the_time_between_its_starts_and_ends() {
    let options = Options::default();
    let (workspace, events) = (traced(&ATTACHED, &options), ATTACHED.record(&options).events());
    let times = |kinds: &[&str]| -> u64 {
        events.iter().filter(|event| kinds.contains(&event.kind)).map(|event| event.used.time_ns).sum()
    };
    let total: u64 = workspace.folded("perf.data").iter().map(|(_, value)| value).sum();
    assert_eq!(total, times(&["end", "syscall"]) - times(&["start"]));

    let report = workspace.sigprof(&["report", "--by", "thread", "perf.data"]).success().stdout;
    assert!(
        ["of cpu in", "thread attached", "one_round"].iter().all(|text| report.contains(text)),
        "{report}"
    );
    workspace.sigprof(&["convert", "perf.data", "-o", "flame.svg"]).success();
    assert!(fs::read_to_string(workspace.path("flame.svg")).unwrap().contains("one_round"));
    workspace.sigprof(&["convert", "perf.data", "-o", "trace.pb.gz"]).success();
    assert!(workspace.go_pprof(&["-top", "trace.pb.gz"]).contains("one_round"));
}

#[test]
fn what_cannot_be_a_timeline_is_refused() {
    let workspace = traced(&ATTACHED, &Options::default());
    fs::write(workspace.path("stacks.folded"), "main;work 3\n").unwrap();
    fs::write(workspace.path("out.pftrace"), "older").unwrap();
    for (arguments, cause) in [
        (&["convert", "stacks.folded"][..], "no processor trace"),
        (&["convert", "perf.data", "perf.data"], "one trace"),
        (&["convert", "perf.data", "--focus", "main"], "leave out the filters"),
    ] {
        let outcome = workspace.sigprof(&[arguments, &["-o", "out.pftrace"]].concat());
        assert!(outcome.status.code() == Some(1) && outcome.stderr.contains(cause), "{}", outcome.stderr);
    }
    assert_eq!(fs::read(workspace.path("out.pftrace")).unwrap(), b"older");
}
