//! Node.js with a perf map, a jitdump or neither, on a known split of time.

use super::MapFile;
use crate::common::{assert_seconds, seconds_in};
use crate::support::{Outcome, Workspace, source};

/// Returns node's map, and the seconds of each part.
fn truth(outcome: &Outcome) -> (MapFile, Vec<f64>) {
    let mut words = outcome.stdout.split_whitespace();
    let map = MapFile(format!("/tmp/perf-{}.map", words.next().unwrap()).into());
    (map, words.map(|word| word.parse().unwrap()).collect())
}

/// `parts` has what is in the stacks of each.
#[track_caller]
fn assert_split(stacks: Vec<(String, u64)>, parts: [&str; 3], seconds: &[f64]) {
    let is_whole = |stack: &str| stack.contains("node::Start") && !stack.contains("profiler_");
    let whole: Vec<_> = stacks.into_iter().filter(|(stack, _)| is_whole(stack)).collect();
    for (index, part) in parts.into_iter().enumerate() {
        assert_seconds(seconds_in(&whole, part), seconds[index]);
    }
    let squeezing: Vec<_> = whole.into_iter().filter(|(stack, _)| stack.contains(parts[2])).collect();
    assert!(seconds_in(&squeezing, "deflate;") > seconds[2] / 2.0, "{squeezing:#?}");
}

#[test]
fn record_writes_a_profile_that_needs_no_map() {
    let (workspace, script) = (Workspace::new(), source("tests/programs/jit/split.js"));
    let mut record = workspace.sigprof_command(&["record", "--", "node", "--perf-basic-prof"]);
    // A function that is still interpreted, as `squeeze` is at first, has no name without the second flag.
    let (map, seconds) = truth(&workspace.run(record.arg(script)).success());
    drop(map);
    assert_split(workspace.folded("profile.pb.gz"), ["light /", "heavy /", "ZlibContext"], &seconds);
    let raw = workspace.go_pprof(&["-raw", "-symbolize=none", "profile.pb.gz"]);
    assert!(raw.contains("heavy /") && !raw.contains("perf_map") && !raw.contains("[perf map]"));
}

#[test]
fn a_legacy_file_of_the_preloaded_library_leads_to_the_map() {
    let workspace = Workspace::new();
    let mut node = workspace.command("node");
    node.env("LD_PRELOAD", workspace.library()).env("SIGPROF", "out.prof,freq=1000");
    node.args(["--perf-basic-prof", "--interpreted-frames-native-stack"])
        .arg(source("tests/programs/jit/split.js"));
    let (_map, seconds) = truth(&workspace.run(&mut node).success());
    assert_split(workspace.folded("out.prof"), ["light /", "heavy /", "squeeze /"], &seconds);
}

#[test]
fn a_jitdump_gives_names_and_no_false_paths() {
    let (workspace, script) = (Workspace::new(), source("tests/programs/jit/split.js"));
    let mut record =
        workspace.sigprof_command(&["record", "--", "node", "--perf-prof", "--no-turbo-inlining"]);
    let outcome = workspace.run(record.arg(script)).success();
    assert!(!outcome.stderr.contains("no names"), "{}", outcome.stderr);
    let (_map, seconds) = truth(&outcome);
    assert_split(workspace.folded("profile.pb.gz"), ["light /", "heavy /", "ZlibContext"], &seconds);
    let lines =
        workspace.sigprof(&["report", "--format", "lines", "-n", "0", "profile.pb.gz"]).success().stdout;
    assert!(!lines.contains('\u{fffd}') && !lines.contains("\\u{"), "{lines}");
}

#[test]
fn with_neither_file_one_line_gives_the_flag() {
    let workspace = Workspace::new();
    let script =
        "for (let x = 0; process.cpuUsage().user < 3e5; ) for (let i = 0; i < 1e6; i++) x = x * 31 + i | 0";
    let said = workspace.sigprof(&["record", "--", "node", "-e", script]).success().stderr;
    assert_eq!(said.matches("no names; run node with --perf-basic-prof").count(), 1, "{said}");
}
