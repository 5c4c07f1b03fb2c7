//! `sigprof install` gives C programs all that they need, and `sigprof doctor` says what the machine allows.

use crate::common::{SIGPROF, seconds_in};
use crate::support::{Workspace, source};
use std::fs;

/// With a space, as a home folder may have.
const PREFIX: &str = "my prefix";

fn installed() -> Workspace {
    let workspace = Workspace::new();
    fs::remove_file(workspace.library()).unwrap();
    fs::copy(source("examples/start_stop.c"), workspace.path("program.c")).unwrap();
    // The second replaces the first.
    for _ in 0..2 {
        workspace.sigprof(&["install", "--prefix", PREFIX]).success();
    }
    workspace
}

fn run(workspace: &Workspace, words: &[&str]) -> String {
    let mut command = workspace.command(words[0]);
    command.args(&words[1..]).env("PKG_CONFIG_PATH", workspace.path(PREFIX).join("lib/pkgconfig"));
    workspace.run(&mut command).success().stdout
}

fn assert_profiles_itself(workspace: &Workspace, program: &str, is_shared: bool) {
    assert_eq!(run(workspace, &["readelf", "-d", program]).contains("[libsigprof.so.0]"), is_shared);
    run(workspace, &[workspace.path(program).to_str().unwrap()]);
    let stacks = workspace.folded("cpu.prof");
    assert!(seconds_in(&stacks, "main;count_primes") > 0.8 * seconds_in(&stacks, ""), "{stacks:?}");
    fs::remove_file(workspace.path("cpu.prof")).unwrap();
}

#[test]
fn a_program_builds_through_pkg_config() {
    let workspace = installed();
    let rule = "program:\n\tgcc -O2 -g program.c $(shell pkg-config --cflags --libs sigprof) -o $@\n";
    fs::write(workspace.path("Makefile"), rule).unwrap();
    run(&workspace, &["make"]);
    assert_profiles_itself(&workspace, "program", true);
    assert_eq!(run(&workspace, &["pkg-config", "--modversion", "sigprof"]).trim(), env!("CARGO_PKG_VERSION"));
}

#[test]
fn a_program_builds_through_cmake() {
    const PROJECT: &str = "
        cmake_minimum_required(VERSION 3.16)
        project(example C)
        find_package(sigprof 0.1 REQUIRED)
        add_executable(shared program.c)
        target_link_libraries(shared sigprof::sigprof)
        add_executable(archived program.c)
        target_link_libraries(archived sigprof::static)";
    let workspace = installed();
    fs::write(workspace.path("CMakeLists.txt"), PROJECT).unwrap();
    run(
        &workspace,
        &["cmake", "-B", "build", &format!("-DCMAKE_PREFIX_PATH={}", workspace.path(PREFIX).display())],
    );
    run(&workspace, &["cmake", "--build", "build"]);
    assert_profiles_itself(&workspace, "build/shared", true);
    assert_profiles_itself(&workspace, "build/archived", false);
}

#[test]
fn bash_completes_a_command() {
    let workspace = installed();
    let script = format!(
        "source '{PREFIX}/share/bash-completion/completions/sigprof'
         COMP_WORDS=(sigprof rec) COMP_CWORD=1; _sigprof sigprof rec sigprof; echo \"${{COMPREPLY[@]}}\""
    );
    assert_eq!(run(&workspace, &["bash", "-c", &script]), "record\n");
}

#[test]
fn a_bad_prefix_is_named() {
    let workspace = Workspace::new();
    let outcome = workspace.sigprof(&["install", "--prefix", "libsigprof.so/below"]);
    assert!(
        outcome.status.code() == Some(1) && outcome.stderr.contains("libsigprof.so/below"),
        "{}",
        outcome.stderr
    );
}

/// The program's dependencies are in neither copy of the library.
#[test]
fn the_library_has_nothing_of_the_program() {
    let workspace = installed();
    let symbols = run(&workspace, &["nm", "-C", &format!("{PREFIX}/lib/libsigprof.so")]);
    assert!(symbols.contains("framehop::") || symbols.contains("sigprof::"));
    assert!(["clap", "prost", "flate2", "regex"].iter().all(|name| !symbols.contains(&format!("{name}::"))));
}

#[test]
fn doctor_gives_the_command_that_would_allow_more() {
    let workspace = Workspace::new();
    let doctor =
        |setup: &str| run(&workspace, &["bash", "-c", &format!("{setup} exec \"$0\" doctor"), SIGPROF]);
    let usual = doctor("");
    assert!(usual.lines().any(|line| line.starts_with("ok") && line.contains("timers")), "{usual}");
    let limited = doctor("ulimit -i 500;");
    assert!(
        limited.contains("enough for 500 threads") && limited.contains("for more: ulimit -i"),
        "{limited}"
    );

    workspace.compile("tests/programs/record/without_perf.c", "without_perf", &[]);
    let sandboxed = run(&workspace, &["./without_perf", SIGPROF, "doctor"]);
    assert!(sandboxed.contains("so timers are used") && sandboxed.contains("perf_event_open"), "{sandboxed}");
}
