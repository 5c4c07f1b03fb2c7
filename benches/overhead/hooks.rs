//! The heap's and the locks' hooks, beside heaptrack and jemalloc's own profiler.

use crate::bench::{Bench, printed};
use crate::sections::words;
use crate::support::skip;

const PAIRS: usize = 41;

/// The medians of the nanoseconds without the profiler, of the ratio and of the difference, in paired runs.
fn compare(bench: &Bench, prefixes: [&str; 2], program: &str, pairs: usize) -> [f64; 3] {
    let ns = |prefix: &str| {
        printed(&bench.workspace.run(&mut bench.command(&words(prefix), &words(program))).success(), "ns")
            .unwrap()
    };
    let runs = Vec::from_iter(
        (0..pairs).map(|_| prefixes.map(ns)).map(|[bare, with]| [bare, with / bare, with - bare]),
    );
    [0, 1, 2].map(|index| {
        let mut values = Vec::from_iter(runs.iter().map(|run| run[index]));
        values.sort_by(f64::total_cmp);
        values[pairs / 2]
    })
}

fn ours(options: &str) -> String {
    format!("env LD_PRELOAD=./libsigprof.so SIGPROF=out.pb.gz,{options}")
}

pub fn heap(bench: &Bench) {
    bench.workspace.compile("benches/programs/malloc_loop.c", "malloc_loop", &[]);
    let jemalloc = "env LD_PRELOAD=libjemalloc.so.2";
    let rows = [
        ("sigprof, heap off", "env", ours(""), PAIRS),
        ("sigprof, `heap=on`", "env", ours("heap=on"), PAIRS),
        ("the same over jemalloc", jemalloc, ours("heap=on").replace(".so ", ".so:libjemalloc.so.2 "), PAIRS),
        ("jemalloc's `prof:true`", jemalloc, format!("{jemalloc} MALLOC_CONF=prof:true"), PAIRS),
        ("sigprof, `heap=1`", "env", ours("heap=1"), 1),
        ("heaptrack", "env", "heaptrack -o peer".into(), 1),
    ];
    println!("\n### A loop of `malloc` and `free`, against the same allocator alone\n");
    println!("| Profiler | One thread | Two threads |\n|---|---|---|");
    for (name, bare, with, pairs) in rows {
        let works = bench.command(&words(&with), &words("/bin/true")).output();
        if !works
            .is_ok_and(|it| it.status.success() && !String::from_utf8_lossy(&it.stderr).contains("ERROR"))
        {
            skip(name, "install libjemalloc2 and heaptrack");
            continue;
        }
        let [one, two] =
            [1, 2].map(|threads| compare(bench, [bare, &with], &format!("./malloc_loop {threads} 3"), pairs));
        println!("| {name} | {:.2}x of {:.0} ns | {:.2}x of {:.0} ns |", one[1], one[0], two[1], two[0]);
    }
}

pub fn locks(bench: &Bench) {
    bench.workspace.compile("benches/programs/lock_loop.c", "lock_loop", &[]);
    println!("\n### An uncontended lock and unlock\n\n| Threads | Alone | `locks=on` adds |\n|---|---|---|");
    for threads in [1, 2] {
        let [bare, _, added] =
            compare(bench, ["env", &ours("locks=on")], &format!("./lock_loop {threads}"), PAIRS);
        println!("| {threads} | {bare:.1} ns | {added:.1} ns |");
    }
}
