//! The real pprofs read our files, and agree with the tests' own reader.
//!
//! `go tool pprof` takes names only from DWARF. It shows any other frame as its file's name in brackets.

use super::common::{assert_about, build, samples};
use crate::support::{Profile, Workspace, skip, source};
use std::collections::HashMap;
use std::env;
use std::path::Path;

const GOOGLE: &[&str] = &["google-pprof", "--text"];
const GO: &[&str] = &["go", "tool", "pprof", "-top", "-sample_index=samples", "-nodefraction=0"];

fn is_installed(reader: &[&str], test: &str) -> bool {
    let is_found = env::split_paths(&env::var_os("PATH").unwrap()).any(|dir| dir.join(reader[0]).is_file());
    if !is_found {
        skip(&format!("readers::{test}"), &format!("{} is not on PATH", reader[0]));
    }
    is_found
}

fn output(workspace: &Workspace, reader: &[&str], program: Option<&Path>) -> String {
    let mut command = workspace.command(reader[0]);
    command.args(&reader[1..]).args(program).arg("cpu.prof").env("PPROF_TMPDIR", workspace.path(""));
    // Recent versions of Go compile pprof on first use, and would look for their own C compiler.
    command.env("CGO_ENABLED", "0");
    workspace.run(&mut command).success().stdout
}

/// Samples in a function itself, and in it or its callees.
struct Row {
    flat: u64,
    cumulative: u64,
}

/// Both readers print the same columns.
fn table(workspace: &Workspace, reader: &[&str], program: &Path) -> HashMap<String, Row> {
    let text = output(workspace, reader, Some(program));
    println!("{text}");
    let mut rows = HashMap::new();
    for line in text.lines() {
        if let [flat, _, _, cumulative, _, name, ..] = line.split_whitespace().collect::<Vec<_>>()[..]
            && let (Ok(flat), Ok(cumulative)) = (flat.parse::<u64>(), cumulative.parse::<u64>())
        {
            let row = rows.entry(name.into()).or_insert(Row { flat: 0, cumulative: 0 });
            (row.flat, row.cumulative) = (row.flat + flat, row.cumulative + cumulative);
        }
    }
    rows
}

/// What stands for a function that is written in assembly, and so has no DWARF.
fn unnamed(reader: &[&str], function: &str) -> Option<&'static str> {
    match function {
        "_start" if reader == GO => Some("[program]"),
        "profiler_cut_stack" if reader == GO => Some("[libsigprof.so]"),
        _ => None,
    }
}

fn check_frames(test: &str, file: &str, options: &str, functions: &[&str]) {
    ["-pie", "-no-pie"].into_iter().for_each(|flag| check_build(test, file, flag, options, functions));
}

fn check_build(test: &str, file: &str, flag: &str, options: &str, functions: &[&str]) {
    let workspace = Workspace::new();
    // Go's reader misses a `main` that gcc has moved to a section of its own.
    let program = build(&workspace, file, &["-fno-reorder-functions", flag]);
    workspace.run(&mut workspace.preloaded(&program, options)).success();
    let profile = Profile::read(workspace.path("cpu.prof"));
    for reader in [GOOGLE, GO].into_iter().filter(|reader| is_installed(reader, test)) {
        let rows = table(&workspace, reader, &program);
        assert_eq!(rows.values().map(|row| row.flat).sum::<u64>(), samples(&profile), "{reader:?}");
        for function in functions {
            let expected = (profile.seconds_in(&[function]) * 1e6 / profile.period_us as f64).round() as u64;
            let cumulative = rows.get(*function).or_else(|| rows.get(unnamed(reader, function)?));
            assert_eq!(cumulative.map(|row| row.cumulative), Some(expected), "{function} {reader:?}");
        }
    }
}

/// Both would take a caller that nearly all records share for a signal handler's frame, and drop it.
#[test]
fn one_call_chain_keeps_every_frame() {
    check_frames("one_call_chain", "one_chain.c", "cpu.prof", &["leaf", "inner", "outer", "main", "_start"]);
}

#[test]
fn two_call_chains_keep_their_shares() {
    let functions = ["burn", "smaller", "larger", "main", "_start"];
    check_frames("two_call_chains", "two_chains.c", "cpu.prof,freq=1000", &functions);
}

#[test]
fn a_cut_stack_keeps_its_marker() {
    check_frames("a_cut_stack", "one_chain.c", "cpu.prof,depth=2", &["leaf", "inner", "profiler_cut_stack"]);
}

#[test]
fn go_sees_the_build_id() {
    const BUILD_ID: &str = "0123456789abcdef0123456789abcdef01234567";
    if !is_installed(GO, "go_sees_the_build_id") {
        return;
    }
    let workspace = Workspace::new();
    let program = build(&workspace, "plain.c", &[&format!("-Wl,--build-id=0x{BUILD_ID}")]);
    workspace.run(&mut workspace.preloaded(&program, "cpu.prof")).success();
    // With the program gone, the id can only come from the profile.
    std::fs::remove_file(&program).unwrap();
    let raw = output(&workspace, &["go", "tool", "pprof", "-raw", "-symbolize=none"], None);
    assert!(raw.contains(&format!("{} {BUILD_ID}", program.display())), "{raw}");
}

/// Debian's build is stripped, and has no frame pointers.
#[test]
fn python_has_its_hot_functions_named_and_the_right_total() {
    let (workspace, python) = (Workspace::new(), Path::new("/usr/bin/python3"));
    std::fs::copy(source("examples/work.py"), workspace.path("work.py")).unwrap();
    let outcome = workspace.run(workspace.preloaded(python, "cpu.prof,freq=1000").arg("work.py")).success();
    for reader in [GOOGLE, GO].into_iter().filter(|reader| is_installed(reader, "python")) {
        let rows = table(&workspace, reader, python);
        let total: u64 = rows.values().map(|row| row.flat).sum();
        assert_about(total as f64 / 1000.0, outcome.cpu_seconds);
        if reader == GOOGLE {
            assert!(rows["_PyEval_EvalFrameDefault"].flat > total / 5);
            assert!(rows["Py_BytesMain"].cumulative > total * 9 / 10);
        }
    }
}
