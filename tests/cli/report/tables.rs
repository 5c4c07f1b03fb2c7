//! The top and the tree, from profiles whose numbers are known.

use super::{assert_refused, output, rows, write, write_cpu};
use crate::support::Workspace;

fn with_example() -> Workspace {
    let workspace = Workspace::new();
    let samples =
        [("main;walk;walk;walk>visit", 50), ("main;walk;walk", 20), ("main;save", 20), ("main", 10)];
    write_cpu(&workspace, "profile.pb.gz", &samples.map(|(stack, count)| (stack, count, &[][..])));
    workspace
}

#[test]
fn top_counts_recursion_once_and_inlined_calls_as_functions() {
    let expected = "\
Total: 100.00 ms of cpu in 100 samples

      self  self%       total total%  function
  50.00 ms  50.0%    50.00 ms  50.0%  visit
  20.00 ms  20.0%    70.00 ms  70.0%  walk
  20.00 ms  20.0%    20.00 ms  20.0%  save
  10.00 ms  10.0%   100.00 ms 100.0%  main
";
    assert_eq!(output(&with_example(), "report"), expected);
}

#[test]
fn the_tree_puts_heavy_calls_first() {
    let expected = "\
Total: 100.00 ms of cpu in 100 samples

     total total%        self  self%  function
       100 100.0%          10  10.0%  main
        70  70.0%           0   0.0%    walk
        70  70.0%          20  20.0%      walk
        50  50.0%           0   0.0%        walk
        50  50.0%          50  50.0%          visit
        20  20.0%          20  20.0%    save
";
    assert_eq!(output(&with_example(), "report --format tree --samples"), expected);
}

#[test]
fn files_add_up_and_fold_to_values_or_counts() {
    let workspace = with_example();
    write_cpu(&workspace, "more.pb", &[("main;save", 5, &[])]);
    let folded = |flags: &str| {
        let mut lines = rows(&workspace, &format!("report --format folded profile.pb.gz more.pb{flags}"));
        lines.sort();
        lines
    };
    let counts = ["main 10", "main;save 25", "main;walk;walk 20", "main;walk;walk;walk;visit 50"];
    assert_eq!(folded(" --samples"), counts);
    assert_eq!(folded(""), counts.map(|line| format!("{line}000000")));
    assert_refused(&workspace, "report --format folded -n 3", "--limit is for tables");
}

#[test]
fn rows_are_limited_and_ties_go_by_name() {
    let workspace = Workspace::new();
    write(&workspace, "wide", (0..300).rev().map(|n| format!("main;f{n:03} 1\n")).collect::<String>());
    let top = rows(&workspace, "report wide");
    assert_eq!([&top[2], &top[31]], ["1 0.3% 1 0.3% f000", "1 0.3% 1 0.3% f029"]);
    assert_eq!(top[32..], ["(271 functions left out; --limit 0 shows all)"]);
    assert_eq!(
        rows(&workspace, "report wide --limit 0")[301..],
        ["1 0.3% 1 0.3% f299", "0 0.0% 300 100.0% main"]
    );

    let tree = |flags: &str| rows(&workspace, &format!("report wide --format tree{flags}")).split_off(3);
    assert_eq!(tree(""), ["(300 calls left out; --limit 0 shows all)"]);
    assert_eq!(tree(" -n 2"), ["1 0.3% 1 0.3% f000", "(299 calls left out; --limit 0 shows all)"]);
    assert_eq!(tree(" -n 0").len(), 300);
}

#[test]
fn a_deep_tree_has_short_rows() {
    let workspace = Workspace::new();
    write(&workspace, "deep", format!("{}leaf 7\n", "again;".repeat(50_000)));
    let tree = output(&workspace, "report deep --format tree -n 0");
    assert_eq!(tree.lines().count(), 3 + 50_001);
    assert!(tree.lines().all(|line| line.len() < 120));
    assert!(tree.ends_with(" [50000] leaf\n"));
    assert_eq!(rows(&workspace, "report deep")[2..], ["7 100.0% 7 100.0% leaf", "0 0.0% 7 100.0% again"]);
}

#[test]
fn the_header_owns_up_to_damage_whatever_is_selected() {
    let workspace = Workspace::new();
    let samples =
        [("profiler_lost_samples", 1), ("profiler_cut_stack;f", 3), ("main;profiler_guessed_callers;g", 6)];
    write_cpu(&workspace, "damaged", &samples.map(|(stack, count)| (stack, count, &[][..])));
    let expected = [
        "Total: 10.00 ms of cpu in 10 samples",
        "1 sample (10.0%) lost, marked profiler_lost_samples",
        "3 samples (30.0%) with a cut stack, marked profiler_cut_stack",
        "6 samples (60.0%) with guessed callers, marked profiler_guessed_callers",
        "selected: 6.00 ms of cpu in 6 samples (60.0%)",
    ];
    assert_eq!(rows(&workspace, "report damaged --focus main")[..5], expected);
}

#[test]
fn an_empty_or_absent_profile_says_so() {
    let workspace = Workspace::new();
    assert_refused(&workspace, "report", "profile.pb.gz");
    write_cpu(&workspace, "profile.pb.gz", &[]);
    for flags in ["--format top", "--format tree", "--format lines", "--by thread"] {
        let expected = ["Total: 0 of cpu in 0 samples", "(the profile has no samples)"];
        assert_eq!(rows(&workspace, &format!("report {flags}")), expected);
    }
    let folded = workspace.sigprof(&["report", "--format", "folded"]).success();
    assert_eq!((&*folded.stdout, &*folded.stderr), ("", "sigprof: warning: the profile has no samples\n"));
}
