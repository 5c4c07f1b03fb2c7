//! With only timers, a loop that is in step with the kernel's tick gets its true split, or none.

use crate::accuracy::{assert_agrees, read_truth};
use crate::support::{Profile, Workspace};

/// The tick falls into the first part, the second, or neither.
const OFFSETS_US: [&str; 3] = ["3500", "2500", "500"];

fn measure(workspace: &Workspace, launcher: &[&str], scenario: &str, offset_us: &str) -> (Profile, [f64; 2]) {
    let program = workspace.compile("tests/programs/in_step_truth.c", "in_step", &[]);
    let mut command = workspace.sandboxed(launcher, program, "file=out.prof,freq=1000");
    let truth = read_truth(workspace.run(command.args([scenario, offset_us])));
    (Profile::read(workspace.path("out.prof")), truth)
}

fn check(scenario: &str, offset_us: &str) {
    let (profile, truth) = measure(&Workspace::new(), &["deny", "fork"], scenario, offset_us);
    assert_agrees(&profile, ["part_0", "part_1"], truth);
    let mut frames = profile.stacks.iter().flat_map(|stack| &stack.functions);
    assert_eq!(frames.find(|name| name.contains("blocking::") || name.contains("exempt")), None);
}

#[test]
fn wherever_the_tick_falls() {
    std::thread::scope(|scope| OFFSETS_US.map(|offset| scope.spawn(|| check("computing", offset))).map(drop));
}

#[test]
fn with_system_calls() {
    check("calling", OFFSETS_US[0]);
}

#[test]
fn with_calls_that_may_wait() {
    check("writing", OFFSETS_US[1]);
}

#[test]
fn with_all_signals_blocked() {
    check("masked", OFFSETS_US[0]);
}

#[test]
fn what_cannot_be_mended_is_lost_and_not_misplaced() {
    for (launcher, scenario) in [(["deny", "fork"], "raw_waits"), (["deny", "exec"], "computing")] {
        let (profile, truth) = measure(&Workspace::new(), &launcher, scenario, OFFSETS_US[0]);
        let [first, second, lost] =
            ["part_0", "part_1", "profiler_lost_samples"].map(|it| profile.seconds_in(&[it]));
        println!("{scenario}: {first:.3} s, {second:.3} s and {lost:.3} s lost, of {truth:.3?} s");
        assert!(first < 1.6 * truth[0] && second < 1.6 * truth[1]);
        assert!(first + second + lost > 0.7 * (truth[0] + truth[1]));
    }
}
