//! A descendant that cannot take the library is sampled from outside.

use super::{LAUNCHER, seconds_of};
use crate::common::assert_seconds;
use crate::support::cpu::lacks;
use crate::support::{Outcome, Workspace, skip, source};

/// None where there are no perf events.
fn record(workspace: &Workspace, arguments: &[&str]) -> Option<Outcome> {
    let outcome = workspace.sigprof(&[&["record"], arguments].concat()).success();
    if outcome.stderr.contains("perf events") {
        skip("descendants from outside", "allow perf events");
        return None;
    }
    Some(outcome)
}

#[test]
fn each_kind_of_program_is_counted_once() {
    let workspace = Workspace::new();
    let narrow = if lacks("x86_64", "a 32-bit descendant") { "-static" } else { "-m32" };
    for (name, flags) in [
        ("usual", &[][..]),
        ("cleared", &[]),
        ("static", &["-static"]),
        ("narrow", &[narrow, crate::support::KERNEL_HEADERS]),
    ] {
        workspace.compile(LAUNCHER, name, flags);
    }
    let mut musl = workspace.command("musl-gcc");
    workspace
        .run(musl.args(["-O2", "-o", "musl", "-I"]).args([source("tests/programs"), source(LAUNCHER)]))
        .success();
    // The library comes back in the child of the static program.
    let script = "./static fork ./usual; ./musl; ./narrow; env -i ./cleared fork /usr/bin/env";
    let Some(outcome) = record(&workspace, &["sh", "-c", script]) else { return };

    assert_eq!(outcome.stdout, "", "the environment must stay empty");
    assert!(
        outcome.stderr.starts_with("sigprof: wrote") && !outcome.stderr.contains("lacks"),
        "{}",
        outcome.stderr
    );
    for name in ["usual", "cleared", "static", "musl"] {
        assert_seconds(seconds_of(&workspace, name, "main;work"), 0.1);
    }
    assert_seconds(seconds_of(&workspace, "narrow", ""), 0.1);
}

#[test]
fn short_programs_are_sampled_however_they_are_started() {
    let workspace = Workspace::new();
    workspace.compile(LAUNCHER, "brief", &["-static", "-DSECONDS=0.01"]);
    workspace.compile("tests/programs/harm/starts_program.c", "starter", &[]);
    let Some(outcome) = record(&workspace, &["-F", "2000", "env", "PATH=.", "starter", "./brief", "brief"])
    else {
        return;
    };
    // A program that is started through a descriptor can have its number for a name.
    let seconds = crate::common::seconds_in(&workspace.folded("profile.pb.gz"), "main;work");
    assert_seconds(seconds, 0.01 * outcome.stdout.trim().parse::<f64>().unwrap());

    workspace.compile(LAUNCHER, "usual", &[]);
    record(&workspace, &["-F", "2000", "./usual", "system", "./brief; ./brief; ./brief; ./brief; ./brief"]);
    assert_seconds(seconds_of(&workspace, "brief", "main;work"), 0.05);
}

#[test]
fn the_children_of_go_are_sampled() {
    let workspace = Workspace::new();
    workspace.compile(LAUNCHER, "brief", &["-static", "-DSECONDS=0.01"]);
    let mut go = workspace.command("go");
    go.args(["build", "-o", "starter"]).arg(source("tests/programs/record/starts_children.go"));
    workspace.run(go.env("CGO_ENABLED", "1").env("CC", "gcc")).success();
    if record(&workspace, &["-F", "2000", "./starter", "./brief"]).is_some() {
        assert_seconds(seconds_of(&workspace, "brief", "main;work"), 0.1);
    }
}

#[test]
fn a_program_that_nothing_announces_is_found() {
    let workspace = Workspace::new();
    workspace.compile(LAUNCHER, "usual", &[]);
    workspace.compile(LAUNCHER, "hidden", &["-DSECONDS=0.6"]);
    let Some(outcome) = record(&workspace, &["./usual", "raw", "./hidden"]) else { return };
    let sampled = seconds_of(&workspace, "hidden", "main;work");
    assert!(sampled > 0.2, "{}", outcome.stderr);
    assert_seconds(sampled + super::missing::seconds_named(&outcome.stderr, "hidden"), 0.6);
}

#[test]
fn other_events_are_sampled_too_and_the_heap_is_named_as_missing() {
    let workspace = Workspace::new();
    workspace.compile(LAUNCHER, "static", &["-static"]);
    let arguments = ["--heap", "-e", "cpu+page-faults", "sh", "-c", "./static; true"];
    let Some(outcome) = record(&workspace, &arguments) else { return };
    assert!(outcome.stderr.contains("without the library are not measured: static"), "{}", outcome.stderr);
    assert_seconds(seconds_of(&workspace, "static", "main;work"), 0.1);
    let faults =
        ["report", "--event", "page-faults", "--process", "static", "--format", "folded", "profile.pb.gz"];
    assert!(workspace.sigprof(&faults).success().stdout.contains("_start;"));
}

#[test]
fn a_stopped_recorder_does_not_hold_the_command_up() {
    let workspace = Workspace::new();
    workspace.compile(LAUNCHER, "brief", &["-static", "-DSECONDS=0.001"]);
    // The recorder's other threads go on until its first has taken the signal.
    let script = "kill -STOP $PPID; until grep -q stopped /proc/$PPID/status; do :; done; ./brief && echo ran; kill -CONT $PPID";
    let outcome = workspace.sigprof(&["record", "sh", "-c", script]).success();
    assert_eq!(outcome.stdout, "ran\n");
    assert!(outcome.stderr.contains("lacks the CPU time of brief ("), "{}", outcome.stderr);
}

#[test]
fn what_the_rings_lose_of_a_process_with_the_library_does_not_count() {
    let workspace = Workspace::new();
    workspace.compile(LAUNCHER, "brief", &["-static", "-DSECONDS=0.001"]);
    workspace.compile(LAUNCHER, "usual", &["-DSECONDS=0.5"]);
    let script = "exec env -i /bin/sh -c \"./brief; kill -STOP $PPID; \
                  LD_PRELOAD=$LD_PRELOAD SIGPROF=$SIGPROF SIGPROF_RECORD=$SIGPROF_RECORD ./usual; kill -CONT $PPID; ./brief\"";
    if record(&workspace, &["sh", "-c", script]).is_some() {
        assert_seconds(crate::common::seconds_in(&workspace.folded("profile.pb.gz"), ""), 0.5);
    }
}
