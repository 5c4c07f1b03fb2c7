//! What the API tests share.

use crate::support::{Outcome, Profile, Workspace};
use std::path::PathBuf;

/// Builds one of `tests/programs/api` without the library.
pub fn build(workspace: &Workspace, file: &str, flags: &[&str]) -> PathBuf {
    workspace.compile(&format!("tests/programs/api/{file}"), "program", flags)
}

/// Builds one of `tests/programs/api` against the shared library and runs it, never as root. It must succeed.
#[track_caller]
pub fn run_linked(workspace: &Workspace, file: &str, arguments: &[&str]) -> Outcome {
    let program = workspace.compile_linked(&format!("tests/programs/api/{file}"), "program", &[]);
    workspace.run(workspace.unprivileged(program).args(arguments)).success()
}

/// What a program printed.
#[track_caller]
pub fn numbers<const N: usize>(outcome: &Outcome) -> [u64; N] {
    let numbers: Vec<_> = outcome.stdout.split_whitespace().map(|word| word.parse().unwrap()).collect();
    numbers.try_into().unwrap()
}

pub fn samples(profile: &Profile) -> u64 {
    (profile.seconds() * 1e6 / profile.period_us as f64).round() as u64
}

/// Loose enough for a noisy machine and the default rate, but not for time that is halved or doubled.
#[track_caller]
pub fn assert_about(seconds: f64, expected: f64) {
    assert!(
        (seconds - expected).abs() <= 0.2 * expected + 0.025,
        "{seconds:.3} s is not about {expected:.3} s"
    );
}

/// The profile has about that much time in each function, and little elsewhere.
#[track_caller]
pub fn assert_holds(workspace: &Workspace, file: &str, functions: &[(&str, f64)]) -> Profile {
    let profile = Profile::read(workspace.path(file));
    for (function, expected) in functions {
        let seconds = profile.seconds_in(&[function]);
        println!("{file}: {seconds:.3} s in {function}");
        if *expected == 0.0 {
            assert_eq!(seconds, 0.0, "{function} is in {file}");
        }
        assert_about(seconds, *expected);
    }
    assert_about(profile.seconds(), functions.iter().map(|(_, seconds)| seconds).sum());
    profile
}
