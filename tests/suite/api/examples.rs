//! Each file in `examples/` builds, runs and leaves a profile of its work.

use super::common::assert_about;
use crate::support::{Profile, Workspace, release_dir, source};
use std::path::Path;

#[track_caller]
fn check(workspace: &Workspace, program: &Path, hot_function: &str) {
    let outcome = workspace.run(&mut workspace.command(program)).success();
    let profile = Profile::read(workspace.path("cpu.prof"));
    assert_about(profile.seconds(), outcome.cpu_seconds);
    assert!(profile.seconds_in(&[hot_function, "main"]) > profile.seconds() / 2.0);
}

fn check_compiled(file: &str, standard: &str, hot_function: &str) {
    let workspace = Workspace::new();
    // Without the last flag, gcc would rename a function that it has specialised.
    let flags = [standard, "-Wall", "-Wextra", "-pedantic", "-Werror", "-fno-ipa-cp"];
    check(&workspace, &workspace.compile_linked(file, "example", &flags), hot_function);
}

#[test]
fn c() {
    check_compiled("examples/start_stop.c", "-std=c99", "count_primes");
}

#[test]
fn cpp() {
    check_compiled("examples/scope.cpp", "-std=c++11", "random_median()");
}

/// Cargo would build the library again for it, and all the tests' dependencies.
#[test]
fn rust() {
    let workspace = Workspace::new();
    let mut rustc = workspace.command("rustc");
    rustc.args(["--edition=2024", "-Copt-level=1", "-L"]).arg(release_dir().join("deps"));
    rustc.arg(format!("--extern=sigprof={}", release_dir().join("libsigprof.rlib").display()));
    workspace.run(rustc.arg(source("examples/builder.rs"))).success();
    check(&workspace, &workspace.path("builder"), "builder::collatz_steps");
}

#[test]
fn preload() {
    let workspace = Workspace::new();
    let mut script = workspace.command(source("examples/preload.sh"));
    let outcome = workspace.run(script.env("CARGO_TARGET_DIR", release_dir().parent().unwrap())).success();
    assert!(outcome.stdout.contains("_PyEval_EvalFrameDefault"), "{}", outcome.stdout);
    let profile = Profile::read(workspace.path("cpu.prof"));
    assert!(profile.seconds_in(&["_PyEval_EvalFrameDefault", "Py_BytesMain"]) > profile.seconds() / 2.0);
}
