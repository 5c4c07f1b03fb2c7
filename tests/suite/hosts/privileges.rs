//! A host that starts as root and gives that up keeps its whole profile.

use super::runner::{assert_has_stage, under_each_engine};
use crate::support::{Profile, Workspace, skip};

fn check_steps(steps: &[&str]) {
    // SAFETY: no memory is involved.
    if unsafe { libc::geteuid() } != 0 {
        return skip(&format!("privileges {steps:?}"), "it needs root");
    }
    under_each_engine(|workspace, options| {
        let mut command =
            workspace.command(workspace.compile("tests/programs/privileges/steps.c", "host", &[]));
        command.args(steps).env("LD_PRELOAD", workspace.library()).env("SIGPROF", options);
        assert_eq!(workspace.run(&mut command).success().stderr, "");
        assert_eq!(workspace.files("out.prof"), ["out.prof"]);
        let profile = Profile::read(workspace.path("out.prof"));
        ["before", "after", "in_thread"].iter().for_each(|stage| assert_has_stage(&profile, stage));
    });
}

#[test]
fn dropping() {
    check_steps(&["drop"]);
}

#[test]
fn closing_descriptors_then_dropping() {
    check_steps(&["close", "drop"]);
}

#[test]
fn dropping_then_closing_descriptors() {
    check_steps(&["drop", "close"]);
}

#[test]
fn changing_root() {
    check_steps(&["chroot"]);
}

#[test]
fn changing_root_then_dropping() {
    check_steps(&["chroot", "drop"]);
}

#[test]
fn dropping_in_a_sandbox() {
    check_steps(&["sandbox", "drop"]);
}

#[test]
fn a_program_whose_user_cannot_write_the_folder_says_so_once() {
    // SAFETY: no memory is involved.
    if unsafe { libc::geteuid() } != 0 {
        return skip("a program of another user", "it needs root");
    }
    let workspace = Workspace::new();
    std::fs::create_dir(workspace.path("roots")).unwrap();
    let said = |flags: &[&str], script| {
        let mut command = workspace.command("setpriv");
        command
            .args(["--reuid=65534", "--regid=65534", "--clear-groups"])
            .args(flags)
            .args(["sh", "-c", script]);
        command.env("LD_PRELOAD", workspace.library()).env("SIGPROF", "roots/out.prof,freq=1000");
        workspace.run(&mut command).stderr
    };
    for script in ["kill -TERM $$", "/bin/true; exec /bin/true"] {
        let said = said(&[], script);
        assert!(said.lines().count() == 1 && said.contains("this user cannot write in"), "{script}: {said}");
    }
    assert_eq!(said(&["--inh-caps=+dac_override", "--ambient-caps=+dac_override"], "true"), "");
}
