//! `sigprof report` beside `go tool pprof -top`.

#[path = "../../tests/cli/report/pprof_file.rs"]
mod pprof_file;

use crate::bench::Bench;
use crate::support::skip;
use pprof_file::PprofFile;
use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};

const FUNCTIONS: u64 = 20_000;
const CALL_SITES: u64 = 4;
const THREADS: u64 = 16;
const PERIOD_NS: u64 = 1_000_000;

/// Stands in for a seeded random number.
fn hash(of: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    of.hash(&mut hasher);
    hasher.finish()
}

/// Distinct walks, 8 to 56 calls deep, through one call graph in which most functions have a favourite callee.
fn make_up_profile(samples: usize) -> PprofFile {
    let mut file = PprofFile::new("cpu", "nanoseconds");
    let location = |site: u64| {
        let frame = |function: u64| {
            let module = function / 25;
            (
                format!("server::module{module}::Handler::step{function}(Request const&)"),
                format!("/src/module{module}.cc"),
            )
        };
        let frames = [frame(hash(site) % 500), frame(site / CALL_SITES)];
        let frames = frames.each_ref().map(|(name, path)| (&**name, &**path, 10 + site % 1000));
        // One call in five is made from an inlined function.
        file.location(&frames[usize::from(!site.is_multiple_of(5))..])
    };
    let locations: Vec<u64> = (0..FUNCTIONS * CALL_SITES).map(location).collect();

    let mut seen = HashSet::new();
    for walk in 0u64.. {
        let mut function = 0;
        let call = |depth: u64| {
            let site =
                function * CALL_SITES + u64::from(hash((walk, depth)).trailing_zeros()).min(CALL_SITES - 1);
            function = hash(site) % FUNCTIONS;
            locations[site as usize]
        };
        let mut stack: Vec<u64> = (0..8 + hash(walk) % 49).map(call).collect();
        stack.reverse();
        if seen.insert(hash(&stack)) {
            let (count, thread) = (1 + walk % 3, walk % THREADS);
            file.sample(&stack, count, count * PERIOD_NS, &[("server", 1000), ("worker", 1000 + thread)]);
        }
        if seen.len() == samples {
            break;
        }
    }
    file
}

/// The CPU seconds and peak megabytes of the median run. pprof takes minutes, which `Workspace::run` calls a hang.
fn cost(bench: &Bench, reader: [&str; 2], rounds: usize) -> [f64; 2] {
    let measure = |_| {
        let mut command = bench.workspace.command("/usr/bin/time");
        let output = command.args(["-f", "%U %S %M"]).args(reader).arg("large.pb.gz").output().unwrap();
        let stderr = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.success(), "{stderr}");
        let figures: Vec<f64> =
            stderr.lines().last().unwrap().split(' ').map(|word| word.parse().unwrap()).collect();
        [figures[0] + figures[1], figures[2] / 1024.0]
    };
    let mut runs: Vec<[f64; 2]> = (0..rounds).map(measure).collect();
    runs.sort_by(|a, b| a[0].total_cmp(&b[0]));
    runs[rounds / 2]
}

pub fn report(bench: &Bench) {
    let run = |script: &str| bench.workspace.run(bench.workspace.command("sh").args(["-c", script]));
    let Some(sigprof) = option_env!("CARGO_BIN_EXE_sigprof").filter(|_| cfg!(feature = "cli")) else {
        return skip("report", "build with the feature `cli`");
    };
    // The program itself is timed, without the `go` command that starts it.
    let pprof = run("CGO_ENABLED=0 go tool -n pprof");
    if !pprof.status.success() {
        return skip("report", "install golang-go");
    }
    let (ours, theirs) = ([sigprof, "report"], [pprof.stdout.trim(), "-top"]);

    println!("\n### The hottest functions of a profile: CPU time and peak memory\n");
    println!("| Distinct samples | File | `sigprof report` | `go tool pprof -top` | pprof / sigprof |");
    println!("|---|---|---|---|---|");
    let row = |(name, samples): (&str, usize)| {
        make_up_profile(samples).save(&bench.workspace.path("large.pb"));
        run("gzip --force large.pb").success();
        let file_mb = bench.workspace.path("large.pb.gz").metadata().unwrap().len() as f64 / 1e6;
        // pprof is too slow to run more than once.
        let costs = [cost(bench, ours, 3), cost(bench, theirs, 1)];
        let [ours, theirs] = costs.map(|[seconds, megabytes]| format!("{seconds:.2} s, {megabytes:.0} MB"));
        println!("| {name} | {file_mb:.1} MB | {ours} | {theirs} | {} |", ratios(costs[1], costs[0]));
        costs
    };
    let [small, large] = [("100,000", 100_000), ("1,000,000", 1_000_000)].map(row);
    println!("| growth | | {} | {} | |", ratios(large[0], small[0]), ratios(large[1], small[1]));
}

fn ratios(over: [f64; 2], under: [f64; 2]) -> String {
    format!("{:.1}x, {:.1}x", over[0] / under[0], over[1] / under[1])
}
