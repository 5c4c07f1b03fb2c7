//! No recording is lost: not this one, and not the one before it.

mod duration;
mod full_disk;
mod interrupts;
mod older;
mod unread;

use crate::common::{assert_seconds, seconds_in};
use crate::record::{PROFILE, shell, with_program};
use crate::support::{Outcome, Workspace, skip};
use std::fs;

const OLDER: &[u8] = b"an older profile";

fn put_older(workspace: &Workspace) {
    fs::write(workspace.path(PROFILE), OLDER).unwrap();
}

fn has_older(workspace: &Workspace) -> bool {
    fs::read(workspace.path(PROFILE)).unwrap() == OLDER
}

/// The flags for recording with the library, and from outside if that is allowed here.
fn modes(workspace: &Workspace) -> Vec<&'static str> {
    let trial = workspace.sigprof(&["record", "--outside", "-o", "trial.pb", "true"]);
    if trial.stderr.contains("no permission for perf events") {
        skip("saving a recording from outside", "allow perf events");
        return vec![""];
    }
    vec!["", "--outside"]
}

#[track_caller]
fn assert_ended(outcome: &Outcome, status: i32, words: &str) {
    let is_right = outcome.status.code() == Some(status) && outcome.stderr.contains(words);
    assert!(is_right, "not {status} with '{words}', but {}: {}", outcome.status, outcome.stderr);
}
