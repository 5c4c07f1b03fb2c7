//! What `callgrind_annotate` makes of our files.

use super::*;

fn annotate(workspace: &Workspace, file: &str, option: &str) -> String {
    let mut command = workspace.command("callgrind_annotate");
    let outcome = workspace.run(command.args(["--threshold=100", option, file])).success();
    assert_eq!(outcome.stderr, "");
    outcome.stdout
}

/// The number that begins the first line with this text.
#[track_caller]
fn cost(output: &str, text: &str) -> u64 {
    let line =
        output.lines().find(|line| line.contains(text)).unwrap_or_else(|| panic!("no {text}: {output}"));
    line.split_whitespace().next().unwrap().replace(',', "").parse().unwrap()
}

#[test]
fn recursion_counts_once_and_names_stay_text() {
    let workspace = Workspace::new();
    report_on(&workspace, "main;a;b;a;b 1\nmain;a;a;a 20\nmain;b;(1) 300\na;b 4000\nmain;fn=\x0bx 50000\n")
        .success();
    workspace.sigprof(&["convert", "input", "-o", "callgrind.out.1"]).success();
    let names = [":a ", ":b ", ":(1) ", ":fn=\\u{b}x ", "PROGRAM TOTALS"];
    let own = annotate(&workspace, "callgrind.out.1", "--inclusive=no");
    assert_eq!(names.map(|name| cost(&own, name)), [20, 4001, 300, 50000, 54321]);
    let inclusive = annotate(&workspace, "callgrind.out.1", "--inclusive=yes");
    assert_eq!(names.map(|name| cost(&inclusive, name)), [4021, 4301, 300, 50000, 54321]);
    assert_eq!(cost(&inclusive, ":main "), 50321);
}

#[test]
fn costs_land_on_source_lines() {
    let workspace = with_program(&[]);
    profile_program(&workspace, "raw.pb");
    workspace.sigprof(&["convert", "raw.pb", "-o", "out.callgrind"]).success();
    let hot = value_of(&workspace.folded("raw.pb"), HOT_STACK);
    let output = annotate(&workspace, "out.callgrind", "--auto=yes");
    assert_eq!(cost(&output, "recursive.c:hot"), hot);
    assert!(cost(&output, "for (volatile long round") > hot / 2, "{output}");
}
