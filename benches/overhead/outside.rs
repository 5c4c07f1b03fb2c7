//! `sigprof record --outside` and `sigprof report`, beside `perf record --call-graph dwarf` and `perf report`.

use crate::bench::{Bench, Profiler};
use crate::support::{skip, source};

const ROUNDS: usize = 3;

pub fn outside(bench: &Bench) {
    let Some(sigprof) = option_env!("CARGO_BIN_EXE_sigprof").filter(|_| cfg!(feature = "cli")) else {
        return skip("outside", "build with the feature `cli`");
    };
    if !bench.profilers.contains(&Profiler::Perf) {
        return skip("outside", "install linux-perf");
    }
    // perf keeps its cache of binaries here too, and neither asks a server for symbols.
    let script = |text: &str| {
        let text = format!("unset DEBUGINFOD_URLS; export HOME=$PWD; {text} >/dev/null");
        ["sh", "-c", &text, sigprof].map(String::from).to_vec()
    };
    let scripts = [
        r#""$@""#,
        r#""$0" record --outside -o outside.pb.gz -- "$@" && "$0" report outside.pb.gz"#,
        r#"perf record -q -e cpu-clock:u -F 1000 --call-graph dwarf -o perf.data -- "$@" && perf report --stdio"#,
    ]
    .map(script);
    let python = source("benches/programs/python_work.py").display().to_string();
    let workloads = [
        ("one stack", vec!["./stacks", "64", "1", "1"]),
        ("many stacks", vec!["./stacks", "64", "100000", "1"]),
        ("python3", vec!["/usr/bin/python3", &python]),
    ];

    println!(
        "\n### Recording from outside at 1000 Hz and reporting: CPU time with the program's own, and file size\n"
    );
    println!(
        "| Workload | Alone | sigprof | perf, DWARF | perf / sigprof | The same, without the program's time |"
    );
    println!("|---|---|---|---|---|---|");
    for (name, words) in workloads {
        let runs = bench.in_turns(&scripts, &words.into_iter().map(String::from).collect::<Vec<_>>(), ROUNDS);
        let [alone, ours, theirs] = [0, 1, 2].map(|index| runs[index].cpu_seconds());
        let kilobytes = |file| bench.workspace.path(file).metadata().unwrap().len() as f64 / 1e3;
        let [our_kb, their_kb] = ["outside.pb.gz", "perf.data"].map(kilobytes);
        let added =
            if ours > alone { format!("{:.1}x", (theirs - alone) / (ours - alone)) } else { "-".into() };
        println!(
            "| {name} | {alone:.2} s | {ours:.2} s, {our_kb:.0} KB | {theirs:.2} s, {their_kb:.0} KB | {:.1}x, {:.0}x | {added} |",
            theirs / ours,
            their_kb / our_kb
        );
    }
}
