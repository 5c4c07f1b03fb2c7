//! A C program that has CPython inside it keeps its own frames.

use super::{DEBIANS, PROFILE};
use crate::common::seconds_in;
use crate::support::Workspace;

/// In `flags`, `{}` is the library's name without `lib` or an ending.
fn check(flags: &[&str]) {
    let workspace = Workspace::new();
    let code = "import sysconfig; print(*sysconfig.get_config_vars('INCLUDEPY', 'LDVERSION'))";
    let answer = workspace.run(workspace.command(DEBIANS).args(["-c", code])).success().stdout;
    let (headers, version) = answer.trim().split_once(' ').unwrap();
    let flags = Vec::from_iter(flags.iter().map(|flag| flag.replace("{}", &format!("python{version}"))));
    let flags = Vec::from_iter(["-I", headers].into_iter().chain(flags.iter().map(String::as_str)));
    workspace.compile("tests/programs/python/embeds.c", "embeds", &flags);
    let mut command = workspace.sigprof_command(&["record", "--heap=16k", "--", "./embeds"]);
    workspace.run(command.env("PYTHONHOME", "/usr")).success();

    let stacks = workspace.folded(PROFILE);
    let (inner, whole) = (
        seconds_in(&stacks, ";inner"),
        seconds_in(&stacks, ";main;runs_script;<module>;outer;in_host;inner"),
    );
    assert!(inner > 0.01 && whole > 0.9 * inner, "{stacks:#?}");
    workspace.sigprof(&["convert", PROFILE, "--event", "alloc_space", "-o", "bytes.folded"]).success();
    let bytes = workspace.folded("bytes.folded");
    let bytes = 1e9 * (seconds_in(&bytes, "<module>;outer") - seconds_in(&bytes, "in_host"));
    assert!((16e6..32e6).contains(&bytes), "{bytes}");
}

#[test]
fn with_a_shared_library() {
    check(&["-l{}"]);
}

#[test]
fn with_a_library_that_is_opened_later() {
    check(&["-DLIBRARY=\"lib{}.so\""]);
}

#[test]
fn linked_statically_with_nothing_exported() {
    check(&["-no-pie", "-l:lib{}.a", "-lm", "-lz", "-lexpat"]);
}
