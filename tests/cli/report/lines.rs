//! Source lines, and the files that they may or may not come from.

use super::{rows, write, write_cpu};
use crate::support::Workspace;
use std::fs::File;

#[test]
fn lines_have_their_weights_and_text() {
    let workspace = Workspace::new();
    write(&workspace, "a.c", "work();\n  work();\n\tstep(x);\n");
    write(&workspace, "a.h", "x *= x;");
    let inlined =
        format!("main@a.c:1;work@a.c:2;work@a.c:2;work@a.c:3>step@{}:1", workspace.path("a.h").display());
    write_cpu(
        &workspace,
        "p",
        &[(&inlined, 6, &[]), ("main@a.c:1;work@a.c:3", 3, &[]), ("main@a.c:1;memcpy", 1, &[])],
    );
    let expected = [
        "6 60.0% 6 60.0% a.h:1 step | x *= x;",
        "3 30.0% 9 90.0% a.c:3 work | step(x);",
        "1 10.0% 1 10.0% (no line) memcpy",
        "0 0.0% 10 100.0% a.c:1 main | work();",
        "0 0.0% 6 60.0% a.c:2 work | work();",
    ];
    assert_eq!(rows(&workspace, "report p --format lines --samples")[2..], expected);
    let without = rows(&workspace, "report p --format lines --focus memcpy -n 1");
    assert_eq!(without.last().unwrap(), "(1 line left out; --limit 0 shows all)");
}

#[test]
fn odd_sources_give_text_or_a_reason() {
    let workspace = Workspace::new();
    write(&workspace, "windows.c", b"\xef\xbb\xbffirst\r\ncaf\xe9 \x1b[2J\r\n");
    write(&workspace, "long.c", "é".repeat(10_000));
    write(&workspace, "tall.c", "\n".repeat(1_000_001));
    File::create(workspace.path("huge.c")).unwrap().set_len((32 << 20) + 1).unwrap();
    workspace.run(workspace.command("mkfifo").arg("pipe.c")).success();
    for (place, expected) in [
        ("windows.c:1", "| first"),
        ("windows.c:2", "| caf\u{fffd} \\u{1b}[2J"),
        ("windows.c:3", "(source has no such line)"),
        ("long.c:1", &format!("| {}...", "é".repeat(120))),
        ("tall.c:1000001", "(source over 1,000,000 lines)"),
        ("huge.c:1", "(source over 32 MiB)"),
        ("absent.c:1", "(source not found)"),
        ("pipe.c:1", "(source not a regular file)"),
        (".:1", "(source not a regular file)"),
    ] {
        write_cpu(&workspace, "p", &[(&format!("f@{place}"), 1, &[])]);
        let rows = rows(&workspace, "report p --format lines --samples");
        assert_eq!(rows[2..], [format!("1 100.0% 1 100.0% {place} f {expected}")]);
    }
}

#[test]
fn a_profile_without_lines_says_so() {
    let workspace = Workspace::new();
    write(&workspace, "plain", "main 1\n");
    let rows = rows(&workspace, "report plain --format lines");
    assert_eq!(rows[2], "1 100.0% 1 100.0% (no line) main");
    assert!(rows[3].contains("no line numbers"), "{rows:?}");
}
