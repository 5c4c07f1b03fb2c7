//! Each function's time agrees with the kernel's CPU clock, for an unprivileged user.

use crate::support::{Outcome, Profile, Workspace};

/// Of the total. It leaves room for a short run on a loaded machine; each fault that these
/// scenarios are after loses or moves nearly half.
const MARGIN: f64 = 0.15;

/// Returns the profile, and the true seconds of `part_0` and `part_1`.
fn measure(scenario: &str, options: &str) -> (Profile, [f64; 2]) {
    let workspace = Workspace::new();
    let program = workspace.compile("tests/programs/cpu_truth.c", "cpu_truth", &[]);
    let mut command = workspace.preloaded(program, &format!("file=out.prof,{options}"));
    let truth = read_truth(workspace.run(command.arg(scenario)));
    (Profile::read(workspace.path("out.prof")), truth)
}

pub fn read_truth(outcome: Outcome) -> [f64; 2] {
    let truth: Vec<f64> =
        outcome.success().stdout.split_whitespace().filter_map(|word| word.parse().ok()).collect();
    truth.try_into().unwrap()
}

#[track_caller]
pub fn assert_agrees(profile: &Profile, functions: [&str; 2], truth: [f64; 2]) {
    let seen = functions.map(|function| profile.seconds_in(&[function]));
    let worst = (seen[0] - truth[0]).abs().max((seen[1] - truth[1]).abs()) / (truth[0] + truth[1]);
    println!("{functions:?}: {seen:.3?} s in the profile, {truth:.3?} s in truth");
    assert!(worst <= MARGIN, "off by {:.0}% of the total", 100.0 * worst);
}

macro_rules! scenarios {
    ($($test:ident: $scenario:literal, $options:literal;)*) => {$(
        #[test]
        fn $test() {
            let (profile, truth) = measure($scenario, $options);
            assert_agrees(&profile, ["part_0", "part_1"], truth);
        }
    )*};
}

scenarios! {
    one_thread: "one_thread", "freq=1000";
    four_threads: "four_threads", "freq=1000";
    short_threads: "short_threads", "freq=1000";
    short_threads_at_250_hertz: "short_threads", "freq=250";
    rare_long_threads: "rare_long_threads", "freq=1000";
    system_calls: "system_calls", "freq=1000";
    system_calls_at_250_hertz: "system_calls", "freq=250";
    bursts: "bursts", "freq=1000";
    page_faults: "page_faults", "freq=1000";
    page_faults_at_the_default_rate: "page_faults", "freq=100";
    copying: "copying", "freq=250";
    masked_threads: "masked_threads", "freq=1000";
    five_kilohertz: "one_thread", "freq=5000";
    five_kilohertz_with_timers: "one_thread", "freq=5000,engine=timer";
    system_calls_with_timers: "system_calls", "freq=1000,engine=timer";
    masked_threads_with_timers: "masked_threads", "freq=1000,engine=timer";
}

#[test]
fn a_sample_takes_little_more_than_one_signal() {
    let workspace = Workspace::new();
    let program = workspace.compile("tests/programs/cpu_truth.c", "cpu_truth", &[]);
    let counter = workspace.compile("benches/programs/handler_timer.c", "handler_timer.so", &[]);
    for scenario in ["one_thread", "system_calls"] {
        let mut command = workspace.preloaded(&program, "file=out.prof,freq=250");
        command.env("LD_PRELOAD", format!("{} {}", counter.display(), workspace.library().display()));
        let outcome = workspace.run(command.arg(scenario)).success();
        let calls = outcome.stderr.split_whitespace().find_map(|word| word.strip_prefix("calls="));
        let per_sample = calls.unwrap().parse::<f64>().unwrap() / (250.0 * outcome.cpu_seconds);
        // With a timer at the full rate, it is 1.5 or more. Perf also counts time that a hypervisor steals.
        assert!(per_sample < 1.4, "{scenario}: {per_sample}");
    }
}

#[test]
fn time_that_no_signal_reaches_shows_as_lost() {
    for options in ["freq=1000", "freq=1000,engine=timer"] {
        let (profile, truth) = measure("unreachable_thread", options);
        assert_agrees(&profile, ["part_0", "profiler_lost_samples"], truth);
    }
}

#[test]
fn under_a_filter_that_denies_perf_events() {
    let workspace = Workspace::new();
    let program = workspace.compile("tests/programs/cpu_truth.c", "cpu_truth", &[]);
    for scenario in ["one_thread", "four_threads", "short_threads", "system_calls", "bursts"] {
        let mut command = workspace.sandboxed(&["deny", "fork"], &program, "file=out.prof,freq=1000");
        let truth = read_truth(workspace.run(command.arg(scenario)));
        let profile = Profile::read(workspace.path("out.prof"));
        if scenario != "short_threads" {
            assert_agrees(&profile, ["part_0", "part_1"], truth);
            continue;
        }
        // On a loaded machine they tend to begin just after a tick, and to end before the next.
        let [first, second, lost] =
            ["part_0", "part_1", "profiler_lost_samples"].map(|it| profile.seconds_in(&[it]));
        for (seen, truth) in [(first, truth[0]), (second, truth[1])] {
            assert!(
                seen < truth + 1.5 * MARGIN && seen + lost > truth - 1.5 * MARGIN,
                "{seen} s and {lost} s lost"
            );
        }
    }
}
