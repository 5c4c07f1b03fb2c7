//! Reports on a real recording.

use super::{output, rows};
use crate::support::Workspace;
use std::collections::BTreeMap;

/// Returns the ids of the child processes too.
fn record() -> (Workspace, Vec<String>) {
    let workspace = Workspace::new();
    let program = workspace.compile("tests/programs/report/workers.c", "workers", &[]);
    std::fs::copy(program, workspace.path("helper")).unwrap();
    let recorded = workspace.sigprof(&["record", "--", "./workers", "./helper"]).success();
    (workspace, recorded.stdout.lines().map(String::from).collect())
}

#[test]
fn threads_processes_and_lines_are_told_apart() {
    let (workspace, children) = record();
    let work_in = |flags: &str| -> Vec<&str> {
        let top = output(&workspace, &format!("report {flags}"));
        ["parse", "render", "compress"]
            .into_iter()
            .filter(|name| top.contains(&format!(" {name}\n")))
            .collect()
    };
    assert_eq!(work_in("--thread parser"), ["parse"]);
    assert_eq!(work_in("--thread renderer"), ["render"]);
    assert_eq!(work_in("--process workers"), ["parse", "render"]);
    assert_eq!(work_in(&format!("--process {}", children[0])), ["compress"]);

    let titles = |key: &str| -> Vec<String> {
        let rows = rows(&workspace, &format!("report --by {key} --focus compress"));
        let mut titles: Vec<String> = rows
            .iter()
            .filter_map(|row| Some(row.strip_prefix("process ")?.split_once(':')?.0.into()))
            .collect();
        titles.sort();
        titles
    };
    assert_eq!(titles("process"), ["helper"]);
    let mut each: Vec<String> = children.iter().map(|id| format!("helper ({id})")).collect();
    each.sort();
    assert_eq!(titles("pid"), each);

    let lines = rows(&workspace, "report --format lines");
    assert!(
        lines.iter().any(|row| row.contains("host.h:") && row.contains(" burn | x = (x ^")),
        "{lines:#?}"
    );
    assert!(lines.iter().any(|row| row.ends_with("workers.c:12 worker | render();")), "{lines:#?}");
}

/// The self and total counts of each function, from rows that have them in these columns.
fn counts(rows: &str, [own, total, name]: [usize; 3]) -> BTreeMap<String, (u64, u64)> {
    let parse = |row: &str| {
        let words: Vec<&str> = row.trim_end_matches(" (inline)").split_whitespace().collect();
        let counts = (words.get(own)?.parse().ok()?, words.get(total)?.parse().ok()?);
        Some((words.get(name..)?.join(" "), counts))
    };
    rows.lines().filter_map(parse).collect()
}

#[test]
fn top_agrees_with_pprof() {
    let (workspace, _) = record();
    let theirs = workspace.go_pprof(&[
        "-top",
        "-sample_index=samples",
        "-nodefraction=0",
        "-symbolize=none",
        "profile.pb.gz",
    ]);
    let ours = counts(&output(&workspace, "report --samples -n 0"), [0, 2, 4]);
    assert!(ours["burn_cpu"].1 > 0, "{ours:?}");
    assert_eq!(ours, counts(&theirs.replace(" (partial-inline)", ""), [0, 3, 5]));
}
