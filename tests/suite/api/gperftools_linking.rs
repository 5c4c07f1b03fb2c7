//! Binaries that were linked against the real `libprofiler` run unchanged on ours.

use super::common::{assert_holds, build};
use crate::support::Workspace;
use std::fs;
use std::process::Command;

/// The real library would write a good profile too, but with no build ids.
#[track_caller]
fn assert_ours(workspace: &Workspace, file: &str, function: &str) {
    assert_holds(workspace, file, &[(function, 0.2)]);
    let bytes = fs::read(workspace.path(file)).unwrap();
    assert!(String::from_utf8_lossy(&bytes).contains("/program (@"), "gperftools wrote {file}");
}

fn check(substitute: fn(&Workspace, &mut Command)) {
    let run = |file: &str, arguments: &[&str], variables: &[(&str, &str)]| {
        let workspace = Workspace::new();
        let mut command =
            workspace.unprivileged(build(&workspace, file, &["-Wl,--no-as-needed", "-lprofiler"]));
        substitute(&workspace, command.args(arguments).env_clear().envs(variables.iter().copied()));
        workspace.run(&mut command).success();
        workspace
    };
    let by_call = run("gperftools_client.c", &["cpu.prof"], &[]);
    assert_ours(&by_call, "cpu.prof", "work");

    let by_variable = run("gperftools_client.c", &[], &[("CPUPROFILE", "cpu.prof")]);
    assert_eq!(by_variable.files("cpu.prof"), ["cpu.prof"]);
    assert_ours(&by_variable, "cpu.prof", "work");

    let by_signal = run("toggle.c", &[], &[("CPUPROFILE", "cpu.prof"), ("CPUPROFILESIGNAL", "12")]);
    assert_eq!(by_signal.files("cpu.prof"), ["cpu.prof.0", "cpu.prof.1"]);
    assert_ours(&by_signal, "cpu.prof.0", "first");
    assert_ours(&by_signal, "cpu.prof.1", "second");
}

#[test]
fn with_ours_preloaded() {
    check(|workspace, command| _ = command.env("LD_PRELOAD", workspace.library()));
}

#[test]
fn with_a_symlink_to_ours() {
    check(|workspace, command| {
        std::os::unix::fs::symlink(workspace.library(), workspace.path("libprofiler.so.0")).unwrap();
        command.env("LD_LIBRARY_PATH", workspace.path(""));
    });
}
