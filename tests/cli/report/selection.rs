//! Filters and groups.

use super::{assert_refused, output, rows, write, write_cpu};
use crate::support::Workspace;

fn with_build() -> Workspace {
    let workspace = Workspace::new();
    let samples: [(_, _, &[_]); 4] = [
        ("main;parse>lex", 10, &[("cc1", 11), ("cc1", 11)]),
        ("main;optimize", 20, &[("cc1", 12), ("cc1", 12)]),
        ("main;link", 30, &[("ld", 13), ("ld", 13)]),
        ("start;hash", 40, &[("ld", 13), ("pool", 14)]),
    ];
    write_cpu(&workspace, "profile.pb.gz", &samples);
    workspace
}

/// The counts of the stacks that are kept.
#[track_caller]
fn kept(workspace: &Workspace, flags: &str) -> Vec<u64> {
    let lines = rows(workspace, &format!("report --format folded --samples {flags}"));
    let mut counts: Vec<u64> =
        lines.iter().map(|line| line.rsplit(' ').next().unwrap().parse().unwrap()).collect();
    counts.sort();
    counts
}

#[test]
fn filters_combine() {
    let workspace = with_build();
    for (flags, expected) in [
        ("--focus lex", &[10][..]),
        ("--focus ^l", &[10, 30]),
        ("--focus lex --focus hash", &[10, 40]),
        ("--focus main --ignore lex|link", &[20]),
        ("--process cc1", &[10, 20]),
        ("--process 12 --process ld", &[20, 30, 40]),
        ("--thread pool", &[40]),
        ("--process ld --thread 13", &[30]),
    ] {
        assert_eq!(kept(&workspace, flags), expected, "{flags}");
    }
}

#[test]
fn pasted_names_are_text() {
    let workspace = Workspace::new();
    let names =
        "A::operator() 1\nA::operator[] 2\nA::operator+ 3\nA::operator|| 4\nlibfoo.so+0x10 5\nf(char*) 6\n";
    write(&workspace, "names", names);
    for (name, count) in names.lines().map(|line| line.split_once(' ').unwrap()) {
        assert_eq!(kept(&workspace, &format!("names --focus {name}")), [count.parse::<u64>().unwrap()]);
    }
    write(&workspace, "other", "A::operator+ 3\n");
    assert_eq!(kept(&workspace, "other --ignore operator()"), [3]);
    assert_refused(&workspace, "report names --focus g(", "nor a regular expression: unclosed group");
}

#[test]
fn a_filter_that_matches_nothing_says_so() {
    let workspace = with_build();
    for flags in ["--focus absent", "--thread poo", "--process 1"] {
        assert_eq!(rows(&workspace, &format!("report {flags}"))[2..], ["(no samples match the filters)"]);
    }
    let converted = workspace.sigprof(&["convert", "profile.pb.gz", "--focus", "absent", "-o", "x.folded"]);
    assert_eq!(converted.success().stderr, "sigprof: warning: no samples match the filters\n");
}

#[test]
fn a_format_without_threads_is_refused() {
    let workspace = Workspace::new();
    write(&workspace, "plain", "main 1\n");
    assert_refused(&workspace, "report plain --thread 1", "does not say which thread");
    assert_refused(&workspace, "report plain --by pid", "does not say which process");
    assert_refused(&workspace, "convert plain --by thread -o x.folded", "does not say which thread");
    assert_refused(&workspace, "diff plain plain --process x", "from plain: the profile does not say");
}

#[test]
fn groups_go_by_name_or_by_id() {
    let workspace = with_build();
    let expected = [
        "process ld: 70 (70.0%)",
        "self self% total total% function",
        "40 40.0% 40 40.0% hash",
        "30 30.0% 30 30.0% link",
        "(2 functions left out; --limit 0 shows all)",
        "process cc1: 30 (30.0%)",
        "self self% total total% function",
        "20 20.0% 20 20.0% optimize",
        "10 10.0% 10 10.0% lex",
        "(2 functions left out; --limit 0 shows all)",
    ];
    assert_eq!(rows(&workspace, "report --samples --by process -n 2")[1..], expected);

    let titles = |flags: &str| {
        let mut rows = rows(&workspace, &format!("report --samples {flags}")).split_off(1);
        rows.retain(|row| row.contains(": "));
        rows
    };
    assert_eq!(
        titles("--by pid -n 2"),
        ["process ld (13): 70 (70.0%)", "process cc1 (12): 20 (20.0%)", "process cc1 (11): 10 (10.0%)"]
    );
    assert_eq!(
        titles("--by process,thread --format tree"),
        [
            "process ld, thread pool: 40 (40.0%)",
            "process cc1, thread cc1: 30 (30.0%)",
            "process ld, thread ld: 30 (30.0%)"
        ]
    );
}

#[test]
fn the_lightest_groups_are_left_out() {
    let workspace = Workspace::new();
    let processes: Vec<_> = (1..=32).map(|id| [("cc1", id)]).collect();
    let samples: Vec<_> = processes.iter().map(|process| ("main", process[0].1, &process[..])).collect();
    write_cpu(&workspace, "many", &samples);
    let rows = rows(&workspace, "report many --samples --by pid");
    assert_eq!(rows[1 + 29 * 3], "process cc1 (3): 3 (0.6%)");
    assert_eq!(rows[1 + 30 * 3..], ["(2 groups left out; --limit 0 shows all)"]);
}

#[test]
fn convert_filters_and_makes_groups_root_frames() {
    let workspace = with_build();
    write_cpu(&workspace, "unlabelled", &[("idle", 1, &[])]);
    output(&workspace, "convert profile.pb.gz unlabelled --ignore main --by process,tid -o out.pb.gz");
    let mut stacks = workspace.folded("out.pb.gz");
    stacks.sort();
    let expected = [
        ("process ld;thread pool (14);start;hash", 40_000_000),
        ("unknown process;unknown thread;idle", 1_000_000),
    ];
    assert_eq!(stacks, expected.map(|(stack, value)| (stack.to_string(), value)));
}
