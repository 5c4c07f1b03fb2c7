//! In code with no unwind tables, the return address of a call that has ended never becomes a caller.

use crate::common::seconds_in;
use crate::support::{Workspace, skip};

fn assert_true_callers(flags: &[&str], how: &[&str]) {
    let workspace = Workspace::new();
    workspace.compile("tests/programs/unwind/stale_callers.c", "program", flags);
    let outcome = workspace.sigprof(&[&["record", "-F", "1000"], how, &["./program"]].concat());
    if outcome.stderr.contains("no permission for perf events") {
        return skip("guesses from outside", "allow perf events");
    }
    outcome.success();
    let stacks = workspace.folded("profile.pb.gz");
    let true_stacks = [("directly", "returning"), ("indirectly", "returning"), ("for_good", "endless")]
        .map(|(how, work)| format!(";main;calls_{how};profiler_guessed_callers;{work}_work"));
    for (stack, _) in stacks.iter().filter(|(stack, _)| stack.contains("_work")) {
        assert!(stack.starts_with("_start;") && true_stacks.iter().any(|it| stack.contains(it)), "{stack}");
    }
    assert!(true_stacks.iter().all(|stack| seconds_in(&stacks, stack) > 0.0), "{stacks:?}");
}

#[test]
fn from_inside() {
    assert_true_callers(&[], &[]);
    assert_true_callers(&["-O0"], &[]);
}

#[test]
fn from_outside() {
    assert_true_callers(&[], &["--outside"]);
}
