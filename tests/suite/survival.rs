//! A valid profile is on disk however the program ends, and a long run costs no more than a short one.

use crate::hosts::runner::assert_has_stage;
use crate::support::{Profile, Workspace};
use std::collections::HashSet;
use std::os::unix::process::ExitStatusExt;
use std::process::ExitStatus;

/// What `endings.c` uses, and how far off a profile of it may be on a noisy machine.
const CPU_SECONDS: f64 = 1.5;
const NOISE_SECONDS: f64 = 0.15;

fn end_by(how: &str) -> (ExitStatus, Profile) {
    let workspace = Workspace::new();
    let program = workspace.compile("tests/programs/endings.c", "endings", &[]);
    let outcome = workspace.run(workspace.preloaded(program, "file=out.prof,freq=1000").arg(how));
    assert_eq!(outcome.stderr, "");
    (outcome.status, Profile::read(workspace.path("out.prof")))
}

fn loses_nothing(how: &str) {
    let (status, profile) = end_by(how);
    assert_eq!(status.code(), Some(3), "{status}");
    assert_has_stage(&profile, "last_work");
    let seconds = profile.seconds_in(&["main"]);
    assert!((seconds - CPU_SECONDS).abs() < NOISE_SECONDS, "{seconds:.3} s");
}

fn loses_at_most_a_second(how: &str, signal: i32) {
    let (status, profile) = end_by(how);
    assert_eq!(status.signal(), Some(signal), "{status}");
    let seconds = profile.seconds_in(&["main"]);
    assert!((CPU_SECONDS - 1.0..CPU_SECONDS + NOISE_SECONDS).contains(&seconds), "{seconds:.3} s");
}

macro_rules! endings {
    ($($test:ident: $check:expr;)*) => {$(
        #[test]
        fn $test() {
            $check;
        }
    )*};
}

endings! {
    returning: loses_nothing("return");
    raw_exit: loses_nothing("_exit");
    quick_exit: loses_nothing("quick_exit");
    exec: loses_nothing("exec");
    exit_from_a_crash_handler_on_a_small_stack: loses_nothing("crash_handler");
    abort: loses_at_most_a_second("abort", libc::SIGABRT);
    crash: loses_at_most_a_second("segv", libc::SIGSEGV);
    sigterm: loses_at_most_a_second("sigterm", libc::SIGTERM);
    sigkill: loses_at_most_a_second("sigkill", libc::SIGKILL);
}

#[test]
fn a_kill_in_the_middle_of_saving_leaves_a_readable_file() {
    let workspace = Workspace::new();
    let program = workspace.compile_linked("tests/programs/many_stacks.c", "many_stacks", &[]);
    let mut seconds = 0.0;
    for round in 0..40 {
        let mut command = workspace.preloaded(&program, "file=out.prof,freq=10000");
        let outcome = workspace.run(command.args(["killed", &(500 + 1237 * round).to_string()]));
        assert_eq!(outcome.status.signal(), Some(libc::SIGKILL), "{}", outcome.stderr);
        let profile = Profile::read(workspace.path("out.prof"));
        assert!(profile.seconds() < 1.0, "a count is garbage");
        let mut frames = profile.stacks.iter().flat_map(|stack| &stack.functions);
        assert!(frames.all(|name| name != "[unknown]"), "an address is garbage, or a mapping is missing");
        seconds += profile.seconds_in(&["left", "right", "burn"]);
    }
    assert!(seconds > 0.0, "nothing was ever saved");
}

#[test]
fn a_short_run_that_is_killed_keeps_most_of_its_time() {
    let workspace = Workspace::new();
    let program = workspace.compile("tests/programs/endings.c", "endings", &[]);
    workspace.run(workspace.preloaded(program, "out.prof").args(["sigterm", "early"]));
    let seconds = Profile::read(workspace.path("out.prof")).seconds_in(&["main"]);
    assert!(seconds > 0.24, "{seconds:.3} s of 0.35 s");
}

#[test]
fn memory_and_file_size_stay_flat() {
    check_flat("steady", 512);
}

#[test]
fn they_stay_flat_with_more_stacks_than_a_table_holds() {
    // The index is still meeting new addresses in the leaf.
    check_flat("cycling", 1536);
}

fn check_flat(paths: &str, margin_kb: u64) {
    let workspace = Workspace::new();
    let program = workspace.compile_linked("tests/programs/many_stacks.c", "many_stacks", &[]);
    let mut command = workspace.preloaded(program, "file=out.prof,freq=5000");
    let stdout = workspace.run(command.arg(paths)).success().stdout;
    let numbers: Vec<u64> = stdout.split_whitespace().map(|word| word.parse().unwrap()).collect();
    let [early_kb, late_kb] = numbers[..] else { panic!("{stdout}") };
    assert!(late_kb <= early_kb + margin_kb, "{stdout}");
    let profile = Profile::read(workspace.path("out.prof"));
    assert!(profile.seconds_in(&["burn"]) > 2.0);
    // The file grows only by new stacks, however many saves there are.
    let distinct: HashSet<_> = profile.stacks.iter().map(|stack| &stack.addresses).collect();
    assert_eq!(distinct.len(), profile.stacks.len());
}
