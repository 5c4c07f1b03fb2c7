//! Events other than CPU time.

mod counts;
mod errors;
mod hosts;
mod kernel;
mod several;
mod wall;

use crate::support::{Outcome, Workspace, skip};
use std::process::Command;

const FILE: &str = "out.pb.gz";

fn with_program(file: &str, flags: &[&str]) -> Workspace {
    let workspace = Workspace::new();
    workspace.compile_linked(
        &format!("tests/programs/events/{file}"),
        file.split('.').next().unwrap(),
        flags,
    );
    workspace
}

/// The value of the stacks whose text holds `frames`.
fn total_in(stacks: &[(String, u64)], frames: &str) -> u64 {
    stacks.iter().filter(|(stack, _)| format!("{stack};").contains(frames)).map(|(_, value)| value).sum()
}

/// Runs a command that must print nothing on stderr, and returns its profile.
#[track_caller]
fn profile_of(workspace: &Workspace, command: &mut Command) -> Vec<(String, u64)> {
    assert_eq!(workspace.run(command).success().stderr, "");
    workspace.folded(FILE)
}

/// A command in a private mount namespace that has tracefs, with our privileges.
fn with_tracefs(workspace: &Workspace, mount: &str, words: &[&str]) -> Command {
    let mut command = workspace.command("unshare");
    let script = format!(
        r#"mount -t tmpfs none /sys/kernel && mkdir -p {mount} && mount -t tracefs none {mount} && exec "$@""#
    );
    command.args(["--mount", "sh", "-c", &script, "sh"]).args(words);
    command
}

/// Like `Workspace::preloaded`, with our privileges and tracefs.
fn privileged(workspace: &Workspace, options: &str, words: &[&str]) -> Command {
    let (library, options) =
        (format!("LD_PRELOAD={}", workspace.library().display()), format!("SIGPROF={FILE},{options}"));
    with_tracefs(workspace, "/sys/kernel/tracing", &[&["env", &library, &options], words].concat())
}

const HARDWARE_EVENTS: [&str; 3] = ["cycles", "instructions", "branches"];

/// Whether this output of `sigprof events` says that it works. If not, the test says that it is skipped.
fn works(test: &str, event: &str, outcome: Outcome) -> bool {
    let works = outcome
        .stdout
        .lines()
        .any(|line| line.strip_prefix(event).is_some_and(|rest| rest.trim_start().starts_with("yes")));
    if !works && HARDWARE_EVENTS.contains(&event) {
        skip(&format!("{test} ({event})"), skip::NO_HARDWARE_COUNTERS);
    } else if !works {
        skip(test, &format!("{event} cannot be sampled here"));
    }
    works
}

fn has_event(workspace: &Workspace, test: &str, event: &str) -> bool {
    works(test, event, workspace.sigprof(&["events"]).success())
}

fn has_kernel(workspace: &Workspace, test: &str) -> bool {
    let events = workspace.run(&mut with_tracefs(
        workspace,
        "/sys/kernel/tracing",
        &[crate::common::SIGPROF, "events"],
    ));
    works(test, "CATEGORY:NAME", events)
}
