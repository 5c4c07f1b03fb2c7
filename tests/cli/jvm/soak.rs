//! 5 kHz through garbage collection, class unloading, deoptimisation, faults and thread churn.

use crate::common::seconds_in;
use crate::support::Workspace;

const OPTIONS: &str = "file=cpu.pb.gz,freq=5000";

fn soak(collector: &str, is_preloaded: bool, seconds: u32) {
    let workspace = Workspace::new();
    let mut java = workspace.java(&["-Xcheck:jni", "-Xmx256m", &format!("-XX:+Use{collector}GC")]);
    match is_preloaded {
        true => java.env("LD_PRELOAD", workspace.library()).env("SIGPROF", OPTIONS),
        false => java.arg(workspace.agent_flag(OPTIONS)),
    };
    assert_eq!(workspace.run_quietly(java.args(["Soak", &seconds.to_string()])), "ok\n", "{collector}");
    let stacks = workspace.folded("cpu.pb.gz");
    for frames in ["Soak.allocate", "Soak$Plugin.applyAsLong", "Soak.recurse", "Soak.churn", "VMThread::run"]
    {
        assert!(seconds_in(&stacks, frames) > 0.0, "{collector}: no {frames}");
    }
    let failed = seconds_in(&stacks, "[Java: ") / seconds_in(&stacks, "");
    // An agent is there early enough to see the start, which always fails.
    assert!((is_preloaded || failed > 0.0) && failed < 0.25, "{collector}: {failed} of the walks failed");
}

#[test]
fn briefly() {
    soak("G1", false, 2);
    soak("Parallel", true, 1);
}

#[test]
#[ignore = "takes four minutes"]
fn under_each_collector() {
    for collector in ["G1", "Parallel", "Serial", "Z"] {
        soak(collector, false, 30);
        soak(collector, true, 30);
    }
}
