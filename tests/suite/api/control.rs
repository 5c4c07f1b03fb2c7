//! Starting, stopping, flushing, pausing and statistics, from C and C++.

use super::common::{assert_holds, numbers, run_linked, samples};
use crate::support::{Profile, Workspace};

#[test]
fn null_options_are_the_defaults_and_exit_completes_the_file() {
    let workspace = Workspace::new();
    let [pid] = numbers(&run_linked(&workspace, "defaults.c", &[]));
    assert_eq!(assert_holds(&workspace, &format!("program-{pid}.prof"), &[("work", 0.3)]).period_us, 10_000);
}

#[test]
fn repeated_profiles_share_nothing() {
    let workspace = Workspace::new();
    run_linked(&workspace, "restart.c", &[]);
    let first = assert_holds(&workspace, "first.prof", &[("first", 0.15), ("between", 0.0)]);
    let last = assert_holds(&workspace, "last.prof", &[("first", 0.0), ("between", 0.0), ("last", 0.15)]);
    assert_eq!((first.period_us, last.period_us), (1000, 2000));
}

#[test]
fn racing_starts_and_stops_have_one_winner() {
    let workspace = Workspace::new();
    run_linked(&workspace, "concurrent.c", &[]);
    assert_eq!(Profile::read(workspace.path("race.prof")).period_us, 500);
    assert_holds(&workspace, "cpu.prof", &[("afterwards", 0.15)]);
}

#[test]
fn a_flushed_file_is_whole_and_nothing_is_counted_twice() {
    let workspace = Workspace::new();
    run_linked(&workspace, "flush.c", &[]);
    assert_holds(&workspace, "flushed.prof", &[("before_flush", 0.15), ("after_flush", 0.0)]);
    assert_holds(&workspace, "cpu.prof", &[("before_flush", 0.15), ("after_flush", 0.15)]);
}

#[test]
fn a_pause_drops_the_samples_of_all_threads() {
    let workspace = Workspace::new();
    run_linked(&workspace, "pause.c", &[]);
    assert_holds(&workspace, "cpu.prof", &[("before_pause", 0.15), ("in_pause", 0.0), ("after_pause", 0.15)]);
}

#[test]
fn statistics_describe_the_file_and_fit_any_size_of_struct() {
    let workspace = Workspace::new();
    let reported = numbers(&run_linked(&workspace, "stats.c", &[]));
    let profile = assert_holds(&workspace, "cpu.prof", &[("work", 0.2)]);
    assert_eq!(reported, [samples(&profile), workspace.path("cpu.prof").metadata().unwrap().len()]);
}

#[test]
fn the_cpp_scope_stops_only_what_it_started() {
    let workspace = Workspace::new();
    run_linked(&workspace, "scope.cpp", &[]);
    assert_holds(&workspace, "cpu.prof", &[("inside", 0.2), ("outside", 0.0)]);
    assert!(!workspace.path("inner.prof").exists());
}
