//! gperftools' functions, called through its own headers.

use super::common::{assert_holds, run_linked, samples};
use crate::support::Workspace;

#[test]
fn start_flush_state_stop_and_the_closing_line() {
    let workspace = Workspace::new();
    let outcome = run_linked(&workspace, "gperftools_functions.c", &[]);
    assert_holds(&workspace, "flushed.prof", &[("before_flush", 0.2), ("after_flush", 0.0)]);
    let profile = assert_holds(&workspace, "a,b=%p.prof", &[("before_flush", 0.2), ("after_flush", 0.2)]);
    assert_eq!(profile.period_us, 10_000);
    assert!(!workspace.path("second.prof").exists());
    let (samples, bytes) = (samples(&profile), workspace.path("a,b=%p.prof").metadata().unwrap().len());
    assert_eq!(outcome.stderr, format!("PROFILE: interrupts/evictions/bytes = {samples}/0/{bytes}\n"));
}

#[test]
fn the_filter_chooses_samples() {
    let workspace = Workspace::new();
    run_linked(&workspace, "gperftools_filter.c", &[]);
    assert_holds(&workspace, "filtered.prof", &[("wanted", 0.2), ("unwanted", 0.0)]);
    assert_holds(&workspace, "unfiltered.prof", &[("unwanted", 0.2)]);
}

#[test]
fn get_stack_trace_skips_and_limits() {
    let outcome = run_linked(&Workspace::new(), "gperftools_stack_trace.c", &[]);
    assert_eq!(outcome.stdout, "inner outer main \nouter main \n\n");
}

#[test]
fn the_functions_of_stacktrace_h() {
    let outcome = run_linked(&Workspace::new(), "gperftools_stacktrace.cpp", &[]);
    assert_eq!(outcome.stdout, "inner outer \nouter main \n".repeat(2));
}
