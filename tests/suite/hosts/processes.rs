//! Which file each process of a tree writes.

use super::runner::{STAGE_SECONDS, assert_has_stage, under_each_engine};
use crate::support::{Profile, Workspace};

/// Checks the parent's profile, and returns the name that the child's would have.
fn run_with_child(workspace: &Workspace, options: &str, how: &str) -> String {
    let program = workspace.compile("tests/programs/processes/children.c", "children", &[]);
    let outcome = workspace.run(workspace.preloaded(program, options).arg(how)).success();
    assert_eq!(outcome.stderr, "");
    let parent = Profile::read(workspace.path("out.prof"));
    assert_has_stage(&parent, "before_fork");
    assert_has_stage(&parent, "after_fork");
    assert_eq!(parent.seconds_in(&["in_child"]), 0.0);
    assert!(
        parent.seconds_in(&["before_fork"]) < 1.7 * STAGE_SECONDS,
        "the child saved its parent's samples"
    );
    format!("out.prof_{}", outcome.stdout)
}

#[test]
fn a_forked_child_has_its_own_file() {
    for how in ["fork", "thread"] {
        under_each_engine(|workspace, options| {
            let name = run_with_child(workspace, options, how);
            assert_eq!(workspace.files("out.prof"), ["out.prof", &name]);
            let child = Profile::read(workspace.path(&name));
            assert_has_stage(&child, "in_child");
            assert_eq!(child.seconds_in(&["before_fork"]), 0.0);
        });
    }
}

#[test]
fn a_child_that_skips_the_fork_handlers_leaves_its_parents_file_alone() {
    for how in ["_Fork", "raw"] {
        under_each_engine(|workspace, options| _ = run_with_child(workspace, options, how));
    }
}

#[test]
fn a_child_with_no_samples_leaves_no_file() {
    under_each_engine(|workspace, options| {
        // Even an idle child is sampled now and then.
        let leaves_none = |_| {
            let path = workspace.path(&run_with_child(workspace, options, "idle"));
            assert!(!path.exists() || Profile::read(&path).seconds() > 0.0, "a file with no samples");
            !path.exists()
        };
        assert!((0..20).any(leaves_none));
    });
}

#[test]
fn exec_keeps_the_earlier_profiles() {
    const STAGES: [&str; 3] = ["first", "second", "third"];
    under_each_engine(|workspace, options| {
        let program = workspace.compile("tests/programs/processes/execs.c", "execs", &[]);
        workspace.run(&mut workspace.preloaded(program, options)).success();
        let files = workspace.files("out.prof");
        assert_eq!(files.len(), STAGES.len(), "{files:?}");
        for (file, stage) in files.iter().zip(STAGES) {
            assert_has_stage(&Profile::read(workspace.path(file)), stage);
        }
    });
}
