//! However the library comes into a process, it samples threads older and younger than the profile.

use super::common::{assert_holds, build, run_linked};
use crate::support::{Workspace, release_dir};

const BOTH_THREADS: [(&str, f64); 2] = [("in_old_thread", 0.2), ("in_new_thread", 0.2)];

#[test]
fn shared_library() {
    let workspace = Workspace::new();
    run_linked(&workspace, "threads.c", &[]);
    assert_holds(&workspace, "cpu.prof", &BOTH_THREADS);
}

#[test]
fn static_library() {
    let workspace = Workspace::new();
    let program = build(&workspace, "threads.c", &[release_dir().join("libsigprof.a").to_str().unwrap()]);
    workspace.run(&mut workspace.unprivileged(program)).success();
    assert_holds(&workspace, "cpu.prof", &BOTH_THREADS);
}

#[test]
fn dlopen() {
    let workspace = Workspace::new();
    let program = build(&workspace, "threads.c", &["-DBY_DLOPEN"]);
    workspace.run(&mut workspace.unprivileged(program)).success();
    assert_holds(&workspace, "cpu.prof", &BOTH_THREADS);
}
