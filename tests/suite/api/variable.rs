//! The `SIGPROF` variable: good, bad and absent.

use super::common::{assert_holds, build, numbers};
use crate::support::Workspace;

#[test]
fn good_options_profile_the_whole_program_in_silence() {
    let workspace = Workspace::new();
    let mut command =
        workspace.preloaded(build(&workspace, "plain.c", &[]), r" FILE=%e\,%p.prof , Freq=500,");
    let outcome = workspace.run(&mut command).success();
    let [pid] = numbers(&outcome);
    assert_eq!(assert_holds(&workspace, &format!("program,{pid}.prof"), &[("work", 0.2)]).period_us, 2000);
    assert_eq!(outcome.stderr, "");
}

#[test]
fn bad_options_cost_one_line_and_the_program_runs() {
    let workspace = Workspace::new();
    let program = build(&workspace, "brief.c", &[]);
    let cases = [
        ("cpu.prof,frek=100", "'freq'"),
        ("cpu.prof,freq=two\nlines", r"'two\nlines'"),
        ("missing/cpu.prof", "missing/cpu.prof"),
        ("/dev/full", "No space left"),
    ];
    for (options, cause) in cases {
        let outcome = workspace.run(&mut workspace.preloaded(&program, options)).success();
        assert!(outcome.stderr.lines().count() == 1 && outcome.stderr.contains(cause), "{}", outcome.stderr);
        assert!(!outcome.stdout.is_empty());
        assert_eq!(workspace.files(""), ["libsigprof.so", "program"]);
    }
}

#[test]
fn with_no_variable_nothing_changes() {
    let workspace = Workspace::new();
    let program = build(&workspace, "process_state.c", &[]);
    let state = |variables: &[(&str, &str)]| {
        let mut command = workspace.unprivileged(&program);
        let outcome = workspace.run(command.env_clear().envs(variables.iter().copied())).success();
        outcome.stdout + &outcome.stderr
    };
    let (alone, preload) = (state(&[]), ("LD_PRELOAD", "./libsigprof.so"));
    assert_eq!(state(&[preload]), alone);
    assert_eq!(workspace.files(""), ["libsigprof.so", "program"]);
    // The program does notice a running profile, and not only by its variable.
    let caught = |state: &str| state.lines().find(|line| line.starts_with("SigCgt")).map(String::from);
    assert_ne!(caught(&state(&[preload, ("SIGPROF", "cpu.prof")])), caught(&alone));
}
