//! `profiler_code_add` and `profiler_code_remove`.

use super::FILES;
use crate::common::{assert_seconds, seconds_in};
use crate::support::{Outcome, Workspace};
use std::os::unix::process::ExitStatusExt;

fn built() -> Workspace {
    let workspace = Workspace::new();
    workspace.compile_linked("tests/programs/jit/named_code.c", "jit", &[]);
    workspace
}

fn run(workspace: &Workspace, scenario: &str, options: &str) -> Outcome {
    workspace.run(workspace.unprivileged(workspace.path("jit")).args([scenario, options]))
}

#[test]
fn a_reused_address_has_the_name_that_it_had_then() {
    let workspace = built();
    for file in FILES {
        run(&workspace, "reuse", &format!("{file},freq=1000")).success();
        let stacks = workspace.folded(file);
        for (inner, seconds) in [("first", 0.1), ("0x2000", 0.05), ("second one", 0.2), ("replacement", 0.1)]
        {
            assert_seconds(seconds_in(&stacks, &format!(";run;outer;{inner}")), seconds);
        }
        assert_seconds(seconds_in(&stacks, "_start;"), 0.45);
        let bytes = std::fs::read(workspace.path(file)).unwrap();
        assert!(!bytes.windows(9).any(|text| text == b"never run"));
    }
    let top = workspace.go_pprof(&["-top", "-symbolize=none", "out.pb.gz"]);
    assert!(top.contains(" replacement\n") && top.contains(" outer\n"), "{top}");
    let top = workspace.go_pprof(&["-top", "jit", "out.prof"]);
    assert!(top.contains(" run\n"), "{top}");
    let top = workspace.run(workspace.command("google-pprof").args(["--text", "jit", "out.prof"])).success();
    assert!(top.stdout.contains(" run\n"), "{}", top.stdout);
}

#[test]
fn a_sleeping_thread_has_names_too() {
    let workspace = built();
    run(&workspace, "sleep", "out.pb,event=wall,freq=1000").success();
    let stacks = workspace.folded("out.pb");
    assert!(seconds_in(&stacks, ";outer;profiler_guessed_callers;sleeper;nap") > 0.2, "{stacks:?}");
    assert!(seconds_in(&stacks, "_start;") > 0.2, "{stacks:?}");
}

#[test]
fn bad_input_is_refused_and_a_long_name_is_cut() {
    let workspace = built();
    for file in FILES {
        run(&workspace, "bad_input", &format!("{file},freq=1000")).success();
        let end = format!(";outer;{}", "x".repeat(3584));
        assert!(workspace.folded(file).iter().any(|(stack, _)| stack.ends_with(&end)));
    }
}

#[test]
fn names_stay_right_through_churn_and_forks() {
    let workspace = built();
    run(&workspace, "churn", "out.pb,freq=5000").success();
    let stacks = workspace.folded("out.pb");
    (0..10).for_each(|round| assert_seconds(seconds_in(&stacks, &format!("outer;hot {round}")), 0.03));
    assert_eq!(seconds_in(&stacks, ";cold "), 0.0);
    let children = workspace.files("out.pb_");
    let in_child = children.iter().map(|file| seconds_in(&workspace.folded(file), "run;outer;in child"));
    assert_seconds(in_child.sum(), 0.1);
}

#[test]
fn a_killed_process_leaves_the_names_of_all_that_it_saved() {
    let workspace = built();
    for file in FILES {
        let outcome = run(&workspace, "many_names", &format!("{file},freq=10000"));
        assert_eq!(outcome.status.signal(), Some(libc::SIGKILL), "{}", outcome.stderr);
        let stacks = workspace.folded(file);
        assert!(stacks.iter().filter(|(stack, _)| stack.contains("outer;function ")).count() > 30);
        assert_eq!(seconds_in(&stacks, ";0x2000"), 0.0);
        workspace.go_pprof(&["-top", "-symbolize=none", file]);
    }
}

#[test]
fn a_name_whose_write_failed_is_written_again() {
    let workspace = built();
    for file in FILES {
        // The program finds the file's size through this link.
        let _ = std::fs::remove_file(workspace.path("out"));
        workspace.run(workspace.unprivileged("ln").args(["-s", file, "out"])).success();
        run(&workspace, "failing_writes", &format!("{file},freq=10000")).success();
        let stacks = workspace.folded(file);
        assert!(
            seconds_in(&stacks, "outer;function ") > 0.02
                && seconds_in(&stacks, "profiler_lost_samples") > 0.0
        );
        let leaves = stacks.iter().filter_map(|(stack, _)| stack.split_once(";run;outer;"));
        leaves.for_each(|(_, leaf)| assert!(leaf.starts_with("function 0") && leaf.len() == 159, "{leaf}"));
        workspace.go_pprof(&["-top", "-symbolize=none", file]);
    }
}
