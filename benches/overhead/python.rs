//! The cost of Python's frames, beside py-spy's.

use crate::bench::{Bench, Profiler, Runs};
use crate::sections::words;
use crate::support::{skip, source};

const ROUNDS: usize = 7;

pub fn python(bench: &Bench) {
    let has_peer = bench.workspace.command("py-spy").arg("--version").output().is_ok();
    (!has_peer).then(|| skip("py-spy", "put it on the path"));
    let ours = |options: &str| {
        let mut prefix = bench.prefix(Profiler::Sigprof, 1000, true);
        prefix.last_mut().unwrap().push_str(options);
        prefix
    };
    let peer = "py-spy record --native --rate 1000 --format raw --output peer.txt -- ";
    // It fails if the program ends while it is reading.
    let peer = ["sh".into(), "-c".into(), format!("{peer} \"$@\" || true"), "sh".into()];
    let mut prefixes = vec![words("env"), ours(",file=out.pb.gz"), ours(",file=out.pb.gz,python=off")];
    prefixes.extend(has_peer.then(|| peer.to_vec()));

    println!("\n### 30 Python frames at 1000 Hz\n");
    println!(
        "| Python | Handler, µs | With python=off, µs | Slowdown | py-spy --native |\n|---|---|---|---|---|"
    );
    let others = std::env::var("PYTHONS").unwrap_or_default();
    for python in ["/usr/bin/python3"].into_iter().chain(others.split_whitespace()) {
        let program = [python.into(), source("benches/programs/python_depth.py").display().to_string()];
        let runs = bench.in_turns(&prefixes, &program, ROUNDS);
        let handler_us = |runs: &Runs| runs.printed("mean_ns").unwrap() / 1e3;
        let slowdown = |index: usize| {
            let ratio =
                runs.get(index).and_then(|it| Some(it.printed("elapsed")? / runs[0].printed("elapsed")?));
            ratio.map_or("-".into(), |ratio| format!("{ratio:.2}x"))
        };
        let (with, without) = (handler_us(&runs[1]), handler_us(&runs[2]));
        println!("| {python} | {with:.1} | {without:.1} | {} | {} |", slowdown(1), slowdown(3));
    }
}
