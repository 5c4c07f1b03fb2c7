//! Time that is lost to locks, under the stack that waited and the stack that held.

use super::{Served, Stacks, assert_within, compile_rust};
use crate::fleets::rules::assert_accepted;
use crate::support::Workspace;

const TRUTH: &str = "tests/programs/hooked/lock_truth.c";

/// On a busy machine a waiter that has the lock may be slow to pass it on, and is then a holder too.
#[track_caller]
fn check(truth: &str, pairs: usize, waiters: &Stacks, holders: &Stacks) {
    assert_eq!(truth.lines().count(), pairs);
    for words in truth.lines().map(|line| Vec::from_iter(line.split(' '))) {
        let (waiter, holder, ns) = (words[0], words[1], words[2].parse::<f64>().unwrap() * 1e9);
        assert_within(waiters.under(waiter), ns, 0.15 * ns, waiter);
        assert_within(holders.under(holder) + holders.under(waiter), ns, 0.2 * ns, holder);
        assert!(holders.under(holder) > 0.5 * ns, "{holder}");
    }
    assert!(waiters.under("idles") + holders.under("gives_work") < 10e6);
    assert_eq!(waiters.under("misuses") + holders.under("outlives_waiter"), 0.0);
    assert_within(holders.total(), waiters.total(), 0.1 * waiters.total(), "all");
}

fn check_file(workspace: &Workspace, truth: &str, pairs: usize) {
    let [waiters, holders] = ["delay", "caused_delay"].map(|name| Stacks::of(workspace, "out.pb.gz", name));
    check(truth, pairs, &waiters, &holders);
}

#[test]
fn each_kind_of_libcs() {
    let workspace = Workspace::new();
    let program = workspace.compile(TRUTH, "truth", &[]);
    // With timers, the waits for a condition have two wrappers.
    for (library, engine) in [(workspace.library(), "timer"), (workspace.late_loader(), "auto")] {
        let mut command = workspace.preloaded(&program, &format!("out.pb.gz,locks=on,engine={engine}"));
        check_file(&workspace, &workspace.run(command.env("LD_PRELOAD", library)).success().stdout, 7);
        assert_within(
            Stacks::of(&workspace, "out.pb.gz", "contentions").under("waits_for_mutex"),
            30.0,
            17.0,
            "waits",
        );
    }
}

#[test]
fn a_clock_that_takes_a_lock() {
    let workspace = Workspace::new();
    let program = workspace.compile("tests/programs/hooked/locked_clock.c", "clock", &[]);
    workspace.run(&mut workspace.preloaded(program, "out.pb.gz,locks=on,engine=timer")).success();
    assert!(Stacks::of(&workspace, "out.pb.gz", "caused_delay").under("clock_gettime") > 0.0);
}

#[test]
fn rusts_own() {
    let workspace = Workspace::new();
    let program = compile_rust(&workspace, "tests/programs/hooked/rust_locks.rs");
    check_file(
        &workspace,
        &workspace.run(&mut workspace.preloaded(program, "out.pb.gz,locks=on")).success().stdout,
        4,
    );
}

#[test]
fn the_endpoint_serves_gos_paths() {
    let workspace = Workspace::new();
    let mut served = Served::start(&workspace, workspace.compile(TRUTH, "truth", &[]), "locks=on");
    let truth = served.until_ok();
    let [waiters, holders] = ["block", "mutex"].map(|path| {
        assert_eq!(assert_accepted(&served.get(&workspace, path)), ["contentions", "delay"]);
        Stacks::of(&workspace, "reply.pb.gz", "delay")
    });
    check(&truth, 7, &waiters, &holders);
    assert!(String::from_utf8(served.get(&workspace, "heap")).unwrap().contains("heap=on"));
}
