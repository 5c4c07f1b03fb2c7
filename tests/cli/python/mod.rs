//! Python's frames among the native ones, in Debian's CPython and in those that `scripts/prepare-tests` has installed.

mod embedding;
mod switches;
mod versions;

use crate::support::{Outcome, Workspace, runtime, source};
use std::path::{Path, PathBuf};

const DEBIANS: &str = "/usr/bin/python3";
const PROFILE: &str = "profile.pb.gz";

/// None if the test is skipped.
fn interpreter(version: &str) -> Option<PathBuf> {
    Some(runtime(&format!("python{version}"))?.join("bin/python"))
}

fn script(name: &str) -> PathBuf {
    source(&format!("tests/programs/python/{name}"))
}

/// Runs the first word as a script, and gives it the others.
fn record(workspace: &Workspace, flags: &[&str], python: impl AsRef<Path>, words: &[&str]) -> Outcome {
    let mut command = workspace.sigprof_command(&[&["record"], flags, &["--"]].concat());
    command.arg(python.as_ref()).arg(script(words[0])).args(&words[1..]).env("PYTHONDONTWRITEBYTECODE", "1");
    workspace.run(&mut command).success()
}

/// What Go's reader finds under the script's line that ends in this comment, in nanoseconds or bytes.
fn on_line(workspace: &Workspace, sample_type: &str, name: &str, comment: &str) -> f64 {
    let text = std::fs::read_to_string(script(name)).unwrap();
    let line = 1 + text.lines().position(|line| line.ends_with(&format!("# {comment}"))).unwrap();
    let unit = if sample_type.ends_with("space") { "B" } else { "ns" };
    let flags = [format!("-sample_index={sample_type}"), format!("-unit={unit}")];
    let table = workspace.go_pprof(&[
        "-top",
        "-lines",
        "-nodefraction=0",
        "-symbolize=none",
        &flags[0],
        &flags[1],
        PROFILE,
    ]);
    let place = format!(" {}:{line}", script(name).display());
    let amount =
        |row: &str| row.split_whitespace().nth(3).unwrap().trim_end_matches(unit).parse::<f64>().unwrap();
    table.lines().filter(|row| row.ends_with(&place)).map(amount).sum()
}
