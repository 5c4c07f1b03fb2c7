//! The heap and locks on the command line: their sample types, their sums, and other tools' files.

mod dumps;
mod file;
mod go;
mod record;
mod reports;
mod sums;

use crate::support::{Outcome, Workspace};

fn attempt(workspace: &Workspace, arguments: &str) -> Outcome {
    workspace.sigprof(&Vec::from_iter(arguments.split(' ')))
}

#[track_caller]
fn run(workspace: &Workspace, arguments: &str) -> String {
    attempt(workspace, arguments).success().stdout
}

#[track_caller]
fn assert_refused(workspace: &Workspace, arguments: &str, cause: &str) {
    let Outcome { status, stderr, .. } = attempt(workspace, arguments);
    assert!(status.code() == Some(1) && stderr.lines().count() == 1 && stderr.contains(cause), "{stderr}");
}

/// Any run of spaces counts as one.
#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    let squeezed = text.split(' ').filter(|word| !word.is_empty()).collect::<Vec<_>>().join(" ");
    parts.iter().for_each(|part| assert!(squeezed.contains(part), "no {part:?} in:\n{text}"));
}

/// The value of the stacks whose leaf has this name.
#[track_caller]
fn own_value(workspace: &Workspace, arguments: &str, leaf: &str) -> u64 {
    let stacks = run(workspace, &format!("report --format folded {arguments}"));
    let stacks = stacks.lines().map(|line| line.rsplit_once(' ').unwrap());
    let own = stacks.filter(|(stack, _)| stack.rsplit(';').next() == Some(leaf));
    own.map(|(_, value)| value.parse::<u64>().unwrap()).sum()
}
