//! Stacks that are many, deep, or in a library that came late.

use super::common::{assert_about, assert_holds, numbers, run_linked, samples};
use crate::support::{Profile, Workspace};

const CUT: &str = "profiler_cut_stack";

/// How often each stack under `at_bottom` holds `descend`, with the stack.
fn deep_stacks(profile: &Profile) -> impl Iterator<Item = (usize, &[String])> {
    let stacks = profile.stacks.iter().map(|stack| &stack.functions[..]);
    stacks
        .filter(|functions| functions.iter().any(|name| name == "at_bottom"))
        .map(|functions| (functions.iter().filter(|name| *name == "descend").count(), functions))
}

#[test]
fn eviction_loses_no_samples() {
    let workspace = Workspace::new();
    let [recorded, evictions] = numbers(&run_linked(&workspace, "many_stacks.c", &[]));
    assert!(evictions > 10, "only {evictions} evictions");
    let profile = assert_holds(&workspace, "cpu.prof", &[("main", 0.5)]);
    assert_eq!(samples(&profile), recorded);
    assert_about(profile.seconds_in(&["at_bottom"]), 0.5);
    assert!(deep_stacks(&profile).all(|(levels, _)| levels == 601));
}

#[test]
fn the_default_depth_keeps_a_thousand_frames() {
    let workspace = Workspace::new();
    assert_eq!(numbers(&run_linked(&workspace, "depth.c", &["cpu.prof,freq=1000"])), [0]);
    let profile = assert_holds(&workspace, "cpu.prof", &[("at_bottom", 0.2), (CUT, 0.0)]);
    assert!(deep_stacks(&profile).all(|(levels, _)| levels == 1000));
}

#[test]
fn depth_keeps_the_innermost_frames_and_marks_the_cut() {
    let workspace = Workspace::new();
    let [cut] = numbers(&run_linked(&workspace, "depth.c", &["cpu.prof,freq=1000,depth=16"]));
    let profile = assert_holds(&workspace, "cpu.prof", &[("at_bottom", 0.2)]);
    for (_, functions) in deep_stacks(&profile) {
        assert_eq!(functions[15..], ["descend", CUT]);
    }
    assert_eq!((profile.seconds_in(&[CUT]) * 1000.0).round() as u64, cut);
}

#[test]
fn a_library_loaded_later_unwinds() {
    let workspace = Workspace::new();
    workspace.compile("tests/programs/api/plugin.c", "plugin.so", &[]);
    run_linked(&workspace, "late_library.c", &[]);
    let profile = Profile::read(workspace.path("cpu.prof"));
    assert_about(profile.seconds_in(&["plugin_inner", "plugin_outer", "main", "_start"]), 0.2);
    assert_eq!(profile.seconds_in(&["plugin_inner", "profiler_guessed_callers"]), 0.0);
}
