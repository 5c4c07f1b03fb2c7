//! The call stacks that are rebuilt from a trace, against those that the stack pointer shows.

use super::runs::{ATTACHED, DYNAMIC, SIGNALS, STATIC, THREADS};
use super::truth::{Begin, Buffers, Options, Run, Stacks, build};
use crate::support::Workspace;
use std::fs;

/// Each stack has its true number of instructions. `frames` are what the test is about.
#[track_caller]
fn assert_stacks(run: &Run, options: Options, frames: &[&str]) {
    let (workspace, stacks) = (Workspace::new(), Stacks::of(run));
    for frames in frames {
        assert!(stacks.has(frames), "the program has no stack with {frames}");
    }
    fs::write(workspace.path("perf.data"), run.record(&options).file()).unwrap();
    stacks.assert_same(
        &workspace.sigprof(&["report", "--format", "folded", "--samples", "perf.data"]).success().stdout,
    );
}

fn unwinding(way: &str) -> Run {
    Run::of(&build("unwinding.c", &format!("unwinding-{way}"), &[]), &[way], Begin::AtMarker)
}

#[test]
fn tail_calls_and_cold_parts() {
    let frames = ["main;one_round;tail_caller", "main;one_round;leaf", "one_round;has_cold_part;rare"];
    assert_stacks(&STATIC, Options::default(), &frames);
}

#[test]
fn jumps_through_the_plt() {
    assert_stacks(&DYNAMIC, Options::default(), &["one_round;getppid@plt", "one_round;getppid"]);
}

#[test]
fn a_thread_that_moves_between_cpus() {
    let options = Options { buffers: Buffers::PerCpu, interrupt_steps: 37, ..Options::default() };
    assert_stacks(&ATTACHED, options, &["main;one_round;descend;descend"]);
}

#[test]
fn threads() {
    assert_stacks(&THREADS, Options { buffers: Buffers::PerCpu, ..Options::default() }, &["main;work;leaf"]);
}

#[test]
fn signal_handlers() {
    let frames = ["main;kill;on_signal;leaf", "main;touch;on_fault;kill;on_signal", "main;touch;leaf"];
    assert_stacks(&SIGNALS, Options::default(), &frames);
}

#[test]
fn a_trace_that_starts_in_mid_stack() {
    let frames = "main;begin_deep;begin_deep;begin_deep;begin_deep;landed";
    assert_stacks(&unwinding("deep"), Options::default(), &[frames]);
}

#[test]
fn longjmp_out_of_recursion() {
    assert_stacks(&unwinding("out"), Options::default(), &["jump_out;dive;dive", "main;jump_out;landed"]);
}

#[test]
fn longjmp_into_the_middle_of_recursion() {
    assert_stacks(
        &unwinding("within"),
        Options::default(),
        &["main;jump_within;jump_within;jump_within;landed"],
    );
}

#[test]
fn exceptions() {
    let run = Run::of(&build("exceptions.cpp", "exceptions", &[]), &[], Begin::AtMarker);
    let frames = [
        "guarded;thrower;thrower;thrower;__cxa_throw",
        "main;catcher;guarded;cleaned",
        "main;catcher;caught",
    ];
    assert_stacks(&run, Options::default(), &frames);
}
