//! Each engine, as an unprivileged user.

use super::common::{assert_holds, build, numbers, run_linked};
use crate::support::{Workspace, skip};

fn has_perf(workspace: &Workspace, test: &str) -> bool {
    let program = build(workspace, "perf_allowed.c", &[]);
    let is_allowed = workspace.run(&mut workspace.unprivileged(program)).status.success();
    if !is_allowed {
        skip(test, "perf events are forbidden here, or a seccomp filter is in force");
    }
    is_allowed
}

#[test]
fn perf() {
    let workspace = Workspace::new();
    if has_perf(&workspace, "engines::perf") {
        assert_eq!(numbers(&run_linked(&workspace, "engine.c", &["cpu.prof,freq=1000,engine=perf"])), [1, 0]);
        assert_holds(&workspace, "cpu.prof", &[("work", 0.25)]);
    }
}

/// The rate is above most kernels' tick, so the time is right only if overruns are counted.
#[test]
fn timer() {
    let workspace = Workspace::new();
    assert_eq!(numbers(&run_linked(&workspace, "engine.c", &["cpu.prof,freq=2000,engine=timer"])), [0, 1]);
    assert_holds(&workspace, "cpu.prof", &[("work", 0.25)]);
}

#[test]
fn auto_falls_back_thread_by_thread() {
    let workspace = Workspace::new();
    if has_perf(&workspace, "engines::auto_falls_back_thread_by_thread") {
        run_linked(&workspace, "fallback.c", &[]);
        assert_holds(&workspace, "cpu.prof", &[("in_main", 0.1), ("with_timer", 0.2), ("with_perf", 0.2)]);
    }
}
