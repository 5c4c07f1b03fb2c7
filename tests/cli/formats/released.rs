//! Profiles as the last release wrote them.
//!
//! The library of commit 07dd5cc wrote the files in `released/` while `tests/programs/formats/released.c` ran.
//! The numbers here were read from them without sigprof. Never write them anew: add files for a later release.

use super::*;
use crate::support::source;

fn with_files() -> Workspace {
    let workspace = Workspace::new();
    for name in ["cpu.prof", "faults.prof", "cpu.pb.gz", "wall.pb"] {
        fs::copy(source("tests/cli/formats/released").join(name), workspace.path(name)).unwrap();
    }
    workspace
}

fn report(workspace: &Workspace, arguments: &str) -> String {
    workspace.sigprof(&Vec::from_iter(["report"].into_iter().chain(arguments.split(' ')))).success().stdout
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part} in {text}"));
}

#[test]
fn legacy_files_keep_their_totals_metric_and_names() {
    let workspace = with_files();
    assert_has(&report(&workspace, "cpu.prof"), &["Total: 220.00 ms of cpu in 22 samples\n"]);
    assert_eq!(value_of(&workspace.folded("cpu.prof"), ";named_code"), 110_000_000);
    assert_has(&report(&workspace, "faults.prof"), &["Total: 304 of page-faults in 304 samples\n"]);
    assert_eq!(value_of(&workspace.folded("faults.prof"), ";demo+0x1120"), 300);

    workspace.sigprof(&["convert", "cpu.prof", "-o", "new.pb"]).success();
    let raw = workspace.go_pprof(&["-raw", "-symbolize=none", "new.pb"]);
    assert_has(
        &raw,
        &["Period: 10000000\n", "/0x1000 /opt/demo/demo daccf92cc4a00ac0c69c1e358bce5047568edddf"],
    );
}

#[test]
fn proto_files_keep_their_totals_labels_and_comments() {
    let workspace = with_files();
    // The frames between these are libc's, which have names only where its debug file is installed.
    let stacks = report(&workspace, "--format folded --samples --by route --thread 32166 cpu.pb.gz");
    let ends = [
        ("route /search;demo+0x1170;", ";demo+0x10f1;demo+0x1295;named_code 10"),
        ("unknown route;demo+0x1170;", ";demo+0x1145;demo+0x1295;profiler_guessed_callers;0x7fd3ef423003 9"),
    ];
    assert_eq!(stacks.lines().count(), ends.len(), "{stacks}");
    for (line, (root, leaf)) in stacks.lines().zip(ends) {
        assert!(line.starts_with(root) && line.ends_with(leaf), "{line}");
    }
    assert_has(
        &report(&workspace, "--by pid,tid cpu.pb.gz"),
        &[
            "Total: 190.00 ms of cpu in 19 samples\n  9 samples (47.4%) with guessed callers",
            "process demo (32166), thread demo (32166): 190.00 ms (100.0%)",
        ],
    );
    assert_has(
        &report(&workspace, "--by state --label route=/search wall.pb"),
        &["Total: 400.00 ms of wall in 40 samples\n", "state running: 160.00 ms", "state waiting: 100.00 ms"],
    );

    workspace.sigprof(&["convert", "wall.pb", "-o", "new.pb"]).success();
    let raw = workspace.go_pprof(&["-raw", "-symbolize=none", "new.pb"]);
    let comments: Vec<&str> = raw.lines().filter(|line| line.starts_with("Comment")).collect();
    assert_eq!(comments, ["Comment: engine=perf"]);
    assert_has(
        &raw,
        &[
            "PeriodType: wall nanoseconds\nPeriod: 10000000\n",
            "\nsamples/count wall/nanoseconds\n",
            "process:[demo] route:[/search] state:[waiting] thread:[demo]",
            "pid:[32569] tid:[32569]",
        ],
    );
}

#[test]
fn the_two_formats_add_up() {
    assert_has(&report(&with_files(), "cpu.prof cpu.pb.gz"), &["Total: 410.00 ms of cpu in 41 samples\n"]);
}
