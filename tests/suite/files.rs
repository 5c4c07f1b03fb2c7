//! Where a profile goes: after a change of folder or user, and past other users' links.

use crate::hosts::runner::assert_has_stage;
use crate::support::{Profile, Workspace, skip};
use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, lchown, symlink};

const OPTIONS: &str = "out.prof,freq=1000";
const STRANGER: u32 = 12_345;

fn with_program() -> Workspace {
    let workspace = Workspace::new();
    workspace.compile("tests/programs/loader/slow_library.c", "work.so", &["-DLIBRARY", "-shared", "-fPIC"]);
    let flags = ["-Wl,--no-as-needed", "-L.", "-l:work.so", "-Wl,-rpath,$ORIGIN"];
    workspace.compile("tests/programs/loader/slow_library.c", "program", &flags);
    workspace
}

fn assert_some_file_has_the_work(workspace: &Workspace) {
    let seconds = |file: &String| Profile::read(workspace.path(file)).seconds_in(&["in_constructor"]);
    assert!(workspace.files("out.prof").iter().map(seconds).sum::<f64>() > 0.04);
}

fn is_root(test: &str) -> bool {
    // SAFETY: no memory is involved.
    let is_root = unsafe { libc::geteuid() } == 0;
    if !is_root {
        skip(test, "it needs root");
    }
    is_root
}

#[test]
fn a_child_in_another_folder_writes_beside_the_first_process() {
    let workspace = with_program();
    let script = "mkdir -m 777 other && cd other && ../program && ls";
    assert_eq!(
        workspace.run(workspace.preloaded("sh", OPTIONS).args(["-c", script])).success().stdout,
        "ok\n"
    );
    assert_some_file_has_the_work(&workspace);
}

#[test]
fn a_program_that_is_started_as_another_user_keeps_its_profile() {
    if is_root("files::a_program_that_is_started_as_another_user") {
        let workspace = with_program();
        fs::set_permissions(workspace.path(""), Permissions::from_mode(0o1777)).unwrap();
        let mut command = workspace.command("setpriv");
        command.args(["--reuid=65534", "--regid=65534", "--clear-groups", "./program"]);
        // At this rate the launcher has no sample.
        command.env("LD_PRELOAD", workspace.library()).env("SIGPROF", "out.prof,freq=100");
        assert_eq!(workspace.run(&mut command).success().stderr, "");
        assert_some_file_has_the_work(&workspace);
    }
}

#[test]
fn only_trusted_links_are_followed() {
    if !is_root("files::only_trusted_links_are_followed") {
        return;
    }
    let workspace = with_program();
    let run = || {
        fs::write(workspace.path("target"), "precious").unwrap();
        fs::set_permissions(workspace.path("target"), Permissions::from_mode(0o666)).unwrap();
        workspace.run(&mut workspace.preloaded("./program", OPTIONS)).success().stderr
    };
    symlink("second", workspace.path("out.prof")).unwrap();
    symlink(workspace.path("target"), workspace.path("second")).unwrap();
    lchown(workspace.path("out.prof"), Some(65_534), None).unwrap();
    assert_eq!(run(), "");
    assert_has_stage(&Profile::read(workspace.path("target")), "in_constructor");
    for link in ["second", "out.prof"] {
        lchown(workspace.path(link), Some(STRANGER), None).unwrap();
        assert!(run().contains("another user's symbolic link"));
        assert_eq!(fs::read(workspace.path("target")).unwrap(), b"precious");
    }
}
