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

#[test]
fn auto_has_perf_under_a_filter_that_is_known_to_allow_it() {
    let workspace = Workspace::new();
    let program = workspace.compile_linked("tests/programs/api/own_engine.c", "own_engine", &[]);
    let (perf, timer) = ([1, 0], [0, 1]);
    // The filter, whether the launcher forks, and whether the library sees the filter being installed.
    let cases = [
        ("allow", "fork", false, perf),
        ("allow", "child", false, timer),
        ("allow", "exec", true, perf),
        ("allow", "exec", false, timer),
        ("deny", "fork", false, timer),
        ("kill", "fork", false, timer),
        ("kill", "exec", true, timer),
        ("clone", "apart", false, timer),
        ("clone", "exec", false, timer),
        ("clone", "exec", true, timer),
    ];
    for (filter, how, is_seen, expected) in
        cases.into_iter().filter(|_| has_perf(&workspace, "engines::filter"))
    {
        let mut command = workspace.sandboxed(&[filter, how], &program, "cpu.prof");
        is_seen.then(|| command.env("LD_PRELOAD", workspace.library()));
        assert_eq!(numbers(&workspace.run(&mut command).success()), expected, "{filter} {how} {is_seen}");
    }
}
