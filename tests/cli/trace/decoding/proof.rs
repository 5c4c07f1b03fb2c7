//! The truth is itself true: perf, whose decoder is neither ours nor libipt, finds every instruction in it.

use super::runs::{ATTACHED, DYNAMIC, FAMILY, RETPOLINES, SIGNALS, STATIC, THREADS};
use super::truth::{Buffers, Options, Run, Timing};
use crate::support::{Workspace, skip};
use std::collections::BTreeMap;
use std::fs;

#[track_caller]
fn assert_perf_agrees(test: &str, run: &Run, options: Options) {
    let workspace = Workspace::new();
    if !workspace.has_perf() {
        return skip(test, "perf is missing");
    }
    let recording = run.record(&options);
    fs::write(workspace.path("perf.data"), recording.file()).unwrap();
    recording.fill_perf_cache(&workspace);
    let mut perf = workspace.command("perf");
    perf.arg("script").env("HOME", workspace.path("")).env_remove("DEBUGINFOD_URLS");
    let script =
        workspace.run(perf.args(["-i", "perf.data", "--itrace=i1ie", "-F", "tid,ip"])).success().stdout;

    let [mut found, mut stepped] = [(); 2].map(|()| BTreeMap::<u32, Vec<u64>>::new());
    for line in script.lines() {
        let [tid, address] = line.split_whitespace().collect::<Vec<_>>()[..] else { panic!("{line}") };
        found.entry(tid.parse().unwrap()).or_default().push(u64::from_str_radix(address, 16).unwrap());
    }
    for (task, step) in run.steps() {
        stepped.entry(task.tid).or_default().push(step.at.address);
    }
    assert!(found.keys().eq(stepped.keys()), "perf has the threads {:?}", found.keys());
    for (found, stepped) in found.values().zip(stepped.values()) {
        let same = found.iter().zip(stepped).take_while(|(one, other)| one == other).count();
        assert_eq!((same, found.len()), (stepped.len(), stepped.len()), "{options:?}");
    }
}

#[test]
fn perf_finds_every_instruction_per_thread() {
    let test = "perf_finds_every_instruction_per_thread";
    for timing in [Timing::None, Timing::Tsc, Timing::Cyc] {
        assert_perf_agrees(test, &ATTACHED, Options { timing, long_tnt: true, ..Options::default() });
    }
    for run in [&STATIC, &SIGNALS, &RETPOLINES] {
        assert_perf_agrees(test, run, Options::default());
    }
    assert_perf_agrees(test, &ATTACHED, Options { defers_tips: true, ..Options::default() });
    assert_perf_agrees(test, &DYNAMIC, Options { chunk_bytes: 3000, ..Options::default() });
    assert_perf_agrees(test, &FAMILY, Options { compresses_returns: false, ..Options::default() });
}

#[test]
fn perf_finds_every_instruction_per_cpu() {
    let test = "perf_finds_every_instruction_per_cpu";
    let coarse = Options { buffers: Buffers::CpuWide, timing: Timing::Tsc, ..Options::default() };
    assert_perf_agrees(test, &THREADS, coarse);
    for buffers in [Buffers::PerCpu, Buffers::CpuWide] {
        let options = Options { buffers, chunk_bytes: 700, ..Options::default() };
        assert_perf_agrees(test, &FAMILY, options);
    }
}
