//! `CPUPROFILE` and its companions, and the file names that they give.

use super::common::{assert_holds, build, numbers};
use crate::support::{Outcome, Workspace};
use std::fs;

type Variables<'a> = &'a [(&'a str, &'a str)];

/// The environment is otherwise empty, in case the tests themselves run under MPI or Slurm.
#[track_caller]
fn rerun(workspace: &Workspace, variables: Variables) -> Outcome {
    let mut command = workspace.unprivileged(workspace.path("program"));
    command.env_clear().env("LD_PRELOAD", workspace.library()).env("CPUPROFILE", "cpu.prof");
    workspace.run(command.envs(variables.iter().copied())).success()
}

#[track_caller]
fn run(file: &str, variables: Variables) -> (Workspace, Outcome) {
    let workspace = Workspace::new();
    build(&workspace, file, &[]);
    let outcome = rerun(&workspace, variables);
    (workspace, outcome)
}

#[test]
fn cpuprofile_profiles_the_whole_program() {
    let (workspace, outcome) = run("plain.c", &[]);
    assert_eq!(assert_holds(&workspace, "cpu.prof", &[("work", 0.2)]).period_us, 10_000);
    assert!(outcome.stderr.starts_with("PROFILE: interrupts/evictions/bytes = "), "{}", outcome.stderr);
}

#[test]
fn frequency_and_per_thread_timers() {
    let (workspace, _) =
        run("plain.c", &[("CPUPROFILE_FREQUENCY", "500"), ("CPUPROFILE_PER_THREAD_TIMERS", "1")]);
    assert_eq!(assert_holds(&workspace, "cpu.prof", &[("work", 0.2)]).period_us, 2000);
}

#[test]
fn timer_signal_replaces_sigprof() {
    let (workspace, outcome) = run("timer_signal.c", &[("CPUPROFILE_TIMER_SIGNAL", "40")]);
    assert_holds(&workspace, "cpu.prof", &[("work", 0.2)]);
    let timers = outcome.stdout;
    assert!(timers.contains("signal: 40/") && !timers.contains("signal: 27/"), "{timers}");
}

#[test]
fn the_toggle_signal_makes_numbered_profiles() {
    let (workspace, outcome) =
        run("toggle.c", &[("CPUPROFILESIGNAL", "12"), ("CPUPROFILE_FREQUENCY", "1000")]);
    assert_eq!(workspace.files("cpu.prof"), ["cpu.prof.0", "cpu.prof.1"]);
    assert_holds(&workspace, "cpu.prof.0", &[("first", 0.2), ("second", 0.0), ("while_off", 0.0)]);
    assert_holds(&workspace, "cpu.prof.1", &[("first", 0.0), ("second", 0.2), ("while_off", 0.0)]);
    assert_eq!(outcome.stderr.matches("PROFILE: ").count(), 2);
}

#[test]
fn descendants_add_their_pid() {
    let (workspace, outcome) = run("descendants.c", &[("CPUPROFILE_FREQUENCY", "1000")]);
    let [forked, executed] = numbers(&outcome);
    assert_holds(&workspace, "cpu.prof", &[("in_parent", 0.15), ("after_fork", 0.0)]);
    assert_holds(&workspace, &format!("cpu.prof_{forked}"), &[("after_fork", 0.15)]);
    assert_holds(&workspace, &format!("cpu.prof_{executed}"), &[("after_exec", 0.15)]);
    assert_eq!(workspace.files("cpu.prof").len(), 3);
}

#[test]
fn ranks_and_pids_go_into_the_name() {
    let workspace = Workspace::new();
    build(&workspace, "brief.c", &[]);
    let cases: [(Variables, &str); 8] = [
        (&[("CPUPROFILE_USE_PID", "1")], "cpu.prof_PID"),
        (&[("CPUPROFILE_USE_PID", "0")], "cpu.prof"),
        (&[("PMIX_RANK", "3")], "cpu.prof.rank-3"),
        (&[("PMI_RANK", "4")], "cpu.prof.rank-4"),
        (&[("PMIX_RANK", "3"), ("CPUPROFILE_USE_PID", "yes")], "cpu.prof.rank-3_PID"),
        (&[("SLURM_JOB_ID", "77"), ("SLURM_PROCID", "5")], "cpu.prof.slurmid-5"),
        (&[("SLURM_JOB_ID", "77")], "cpu.prof_PID"),
        (&[("OMPI_HOME", "/mpi")], "cpu.prof_PID"),
    ];
    for (variables, name) in cases {
        let name = name.replace("PID", &rerun(&workspace, variables).stdout);
        assert_eq!(workspace.files("cpu.prof"), [name.as_str()], "{variables:?}");
        fs::remove_file(workspace.path(&name)).unwrap();
    }
}

#[test]
fn a_value_that_cannot_be_honoured_costs_one_line_and_the_program_runs() {
    let workspace = Workspace::new();
    build(&workspace, "brief.c", &[]);
    let cases = [
        ("CPUPROFILE_FREQUENCY", "often"),
        ("CPUPROFILE_TIMER_SIGNAL", "9"),
        ("CPUPROFILESIGNAL", "0"),
        ("CPUPROFILESIGNAL", "27"),
    ];
    for (name, value) in cases {
        let outcome = rerun(&workspace, &[(name, value)]);
        assert!(outcome.stderr.lines().count() == 1 && outcome.stderr.contains(name), "{}", outcome.stderr);
        assert!(!outcome.stdout.is_empty() && workspace.files("cpu.prof").is_empty(), "{name}={value}");
    }
}
