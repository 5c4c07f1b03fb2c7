//! Allocated, live and peak bytes.

use super::{Served, Stacks, assert_within, compile_rust};
use crate::fleets::rules::assert_accepted;
use crate::support::{Outcome, Workspace};
use std::io::Write;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;

const KB: f64 = 1024.0;
const MB: f64 = KB * KB;
const ALLOCATORS: [&str; 3] = ["", "libjemalloc.so.2", "libtcmalloc_minimal.so.4"];

fn stacks(workspace: &Workspace, selection: &str) -> Stacks {
    Stacks::of(workspace, "out.pb.gz", selection)
}

fn compile_cases(workspace: &Workspace) -> PathBuf {
    workspace.compile_linked("tests/programs/hooked/heap_cases.cpp", "cases", &[])
}

fn run_case(scenario: &str, options: &str) -> (Workspace, Outcome) {
    let workspace = Workspace::new();
    let outcome = workspace.run(workspace.preloaded(compile_cases(&workspace), options).arg(scenario));
    (workspace, outcome)
}

#[test]
fn sampled_sums_are_true_on_each_allocator_and_after_a_kill() {
    let workspace = Workspace::new();
    let program = workspace.compile("tests/programs/hooked/heap_truth.cpp", "truth", &[]);
    for (allocator, arguments) in ALLOCATORS.into_iter().zip([&["kill"][..], &[], &[]]) {
        let mut command = workspace.preloaded(&program, "out.pb.gz,heap=8k");
        command.env("LD_PRELOAD", format!("{} {allocator}", workspace.library().display()));
        let truth = workspace.run(command.args(arguments)).stdout;
        let sums = ["alloc_space", "inuse_space"].map(|name| stacks(&workspace, name));
        assert_eq!(truth.lines().count(), 10);
        for words in truth.lines().map(|line| Vec::from_iter(line.split(' '))) {
            for (sums, bytes) in sums.iter().zip(&words[1..]) {
                let bytes: f64 = bytes.parse().unwrap();
                assert_within(sums.under(words[0]), bytes, 0.07 * bytes + 64.0 * KB, words[0]);
            }
        }
        assert_within(stacks(&workspace, "inuse_objects").under("leaks_small"), 524_288.0, 35e3, allocator);
        let peak = stacks(&workspace, "peak_space");
        assert_within(peak.under("peaks"), 600.0 * MB, MB, allocator);
        assert_within(peak.total(), 600.0 * MB, 2.0 * MB, allocator);
    }
}

#[test]
fn each_function_counts_once_however_the_library_came() {
    let workspace = Workspace::new();
    let program = workspace.compile("tests/programs/hooked/heap_cases.cpp", "cases", &["-DUNLINKED"]);
    for library in [workspace.library(), workspace.late_loader()] {
        for allocator in ALLOCATORS {
            let mut command = workspace.preloaded(&program, "out.pb.gz,heap=1");
            workspace
                .run(command.arg("family").env("LD_PRELOAD", format!("{} {allocator}", library.display())))
                .success();
            let [allocated, objects, live] =
                ["alloc_space", "alloc_objects", "inuse_space"].map(|it| stacks(&workspace, it));
            let found = ["keeps", "frees"]
                .map(|name| [allocated.under(name) / KB, objects.under(name), live.under(name) / KB]);
            assert_eq!(found, [[12.0; 3], [12.0, 12.0, 0.0]], "{library:?} {allocator}");
            assert_eq!(live.under("fails"), KB, "{library:?} {allocator}");
            assert_eq!(allocated.0.iter().find(|(stack, _)| stack.contains("sigprof")), None);
        }
    }
}

#[test]
fn sampling_goes_on_after_new_has_thrown() {
    let workspace = Workspace::new();
    let mut command = workspace.preloaded(compile_cases(&workspace), "out.pb.gz,heap=16k");
    workspace
        .run(
            command
                .arg("throw")
                .env("LD_PRELOAD", format!("{} {}", workspace.library().display(), ALLOCATORS[1])),
        )
        .success();
    assert_within(stacks(&workspace, "inuse_space").under("after_throw"), 256.0 * MB, 5.0 * MB, "live");
}

#[test]
fn a_child_has_only_its_own_blocks() {
    let workspace = Workspace::new();
    compile_cases(&workspace);
    workspace.sigprof(&["record", "--heap=1", "-o", "out.pb.gz", "./cases", "fork"]).success();
    let live = stacks(&workspace, "inuse_space");
    assert_eq!(["before_fork", "in_child", "main"].map(|name| live.under(name) / KB), [3.0, 5.0, 15.0]);
}

#[test]
fn a_burst_just_before_a_kill_is_in_the_file() {
    let (workspace, outcome) = run_case("burst", "out.pb.gz,heap=on");
    assert_eq!(outcome.status.signal(), Some(libc::SIGKILL));
    assert_within(stacks(&workspace, "inuse_space").under("hoards"), 1024.0 * MB, 120.0 * MB, "live");
}

#[test]
fn stacks_that_do_not_fit_are_counted() {
    let (workspace, outcome) = run_case("branches", "out.pb,heap=1");
    outcome.success();
    let objects = Stacks::of(&workspace, "out.pb", "alloc_objects");
    let (kept, lost) = (objects.under("branches"), objects.under("profiler_lost_samples"));
    assert!(kept > 260_000.0 && kept + lost == 524_288.0, "{kept} and {lost}");
}

#[test]
fn a_window_has_its_own_allocations_and_all_that_is_live() {
    let (workspace, outcome) = run_case("windows", "out-%n.pb.gz,heap=1,rotate=1s");
    outcome.success();
    let files = workspace.files("out-");
    let megabytes = |file: &String| {
        ["alloc_space", "inuse_space", "peak_space"].map(|name| {
            let stacks = Stacks::of(&workspace, file, name);
            ["first", "passing", "second"].map(|function| stacks.under(function) / MB)
        })
    };
    assert_eq!(megabytes(&files[0]), [[1.0, 8.0, 0.0], [1.0, 0.0, 0.0], [1.0, 8.0, 0.0]]);
    assert_eq!(megabytes(files.last().unwrap()), [[0.0, 0.0, 2.0], [1.0, 0.0, 2.0], [1.0, 0.0, 2.0]]);
}

#[test]
fn labels_pauses_and_a_second_profile() {
    let workspace = Workspace::new();
    workspace.run(workspace.unprivileged(compile_cases(&workspace)).arg("calls")).success();
    let live = stacks(&workspace, "inuse_space");
    assert_eq!([live.under("first"), live.under("second")], [2.0 * MB, 0.0]);
    assert_eq!(stacks(&workspace, "inuse_space --label route=/a").total(), MB);
    assert_eq!(stacks(&workspace, "alloc_space").under("passing"), 0.0);
    // They are freed through a pointer from before the start.
    assert!(live.under("through_pointer") <= KB);
}

#[test]
fn a_thread_drops_the_gap_of_an_earlier_profile() {
    let workspace = Workspace::new();
    let program = compile_cases(&workspace);
    for (earlier, later, bytes) in [("1g", "1", 64.0), ("8", "1g", 0.0)] {
        let options = [format!("earlier.pb.gz,heap={earlier}"), format!("out.pb.gz,heap={later}")];
        workspace.run(workspace.unprivileged(&program).arg("intervals").args(options)).success();
        assert_eq!(stacks(&workspace, "inuse_space").under("small"), bytes);
    }
}

#[test]
fn frees_through_an_address_from_before_the_start_do_not_pile_up() {
    let (workspace, file) = (Workspace::new(), "tests/programs/hooked/stored_free.c");
    workspace.compile(file, "libstored.so", &["-DPLUGIN", "-shared", "-fPIC"]);
    let program = workspace.compile(file, "stored", &["-L.", "-lstored", "-Wl,-rpath,$ORIGIN"]);
    let preload = format!("{} {}", workspace.library().display(), ALLOCATORS[1]);
    workspace.run(workspace.preloaded(program, "out.pb.gz,heap=on").env("LD_PRELOAD", preload)).success();
    let [allocated, live] = ["alloc_space", "inuse_space"].map(|name| stacks(&workspace, name).total());
    assert!(allocated > 1500.0 * MB && live < 100.0 * MB, "{live} of {allocated}");
}

#[test]
fn the_loaders_blocks_count() {
    let workspace = Workspace::new();
    let plugin = workspace.compile(
        "tests/programs/hooked/heap_cases.cpp",
        "plugin.so",
        &["-DPLUGIN", "-shared", "-fPIC"],
    );
    workspace
        .run(workspace.preloaded(compile_cases(&workspace), "out.pb.gz,heap=1").arg("plugin").arg(plugin))
        .success();
    assert_within(stacks(&workspace, "inuse_space").under("touches_tls"), 8.0 * MB, 16.0 * KB, "live");
}

#[test]
fn starting_and_stopping_under_load_leaves_nothing_behind() {
    let workspace = Workspace::new();
    workspace.run(workspace.unprivileged(compile_cases(&workspace)).arg("restarts")).success();
    assert_within(stacks(&workspace, "inuse_space").total(), MB, 4.5 * KB, "live");
}

#[test]
fn a_stock_programs_total_is_valgrinds() {
    let workspace = Workspace::new();
    let command = ["openssl", "dgst", "-sha256", "/bin/sh"];
    let summary = workspace.run(workspace.command("valgrind").args(command)).success().stderr;
    let usage = summary.split_once("total heap usage:").unwrap().1.lines().next().unwrap().replace(',', "");
    let numbers = Vec::from_iter(usage.split(' ').filter_map(|word| word.parse::<f64>().ok()));
    workspace.run(workspace.preloaded(command[0], "out.pb.gz,heap=1").args(&command[1..])).success();
    for (name, truth) in [("alloc_objects", numbers[0]), ("alloc_space", numbers[2])] {
        assert_within(stacks(&workspace, name).total(), truth, truth / 1000.0, name);
    }
}

#[test]
fn the_examples_show_their_own_allocators() {
    let workspace = Workspace::new();
    let c = workspace.compile_linked(
        "examples/own_allocator.c",
        "c",
        &["-std=c99", "-Wall", "-Wextra", "-Werror"],
    );
    for (program, cached) in [(c, 256.0), (compile_rust(&workspace, "examples/global_allocator.rs"), 768.0)] {
        workspace.sigprof(&["record", "--heap=4k", "-o", "out.pb.gz", program.to_str().unwrap()]).success();
        let [allocated, live] = ["alloc_space", "inuse_space"].map(|name| stacks(&workspace, name));
        assert_within(allocated.under("answer_request") / 50e3, 256.0, 25.0, "allocated");
        assert_within(live.under("cache_answer") / 50e3, cached, cached / 10.0, "live");
        assert_eq!(live.under("answer_request"), 0.0);
    }
}

#[test]
fn the_endpoint_serves_gos_paths() {
    let workspace = Workspace::new();
    let mut served = Served::start(&workspace, compile_cases(&workspace), "heap=1");
    served.until_ok();
    for (path, default, leader) in
        [("heap?gc=1", "inuse_space", "first"), ("allocs", "alloc_space", "passing")]
    {
        assert_eq!(
            assert_accepted(&served.get(&workspace, path)),
            ["alloc_objects", "alloc_space", "inuse_objects", "inuse_space"]
        );
        let top = workspace.go_pprof(&["-top", "-symbolize=none", "-nodecount=1", "reply.pb.gz"]);
        assert!(top.contains(&format!("Type: {default}")) && top.trim_end().ends_with(leader), "{top}");
    }
    let reply = String::from_utf8(served.get(&workspace, "mutex")).unwrap();
    assert!(reply.contains("locks=on"), "{reply}");

    let mut input = served.child.stdin.take().unwrap();
    std::thread::scope(|scope| {
        scope.spawn(|| served.get(&workspace, "heap?seconds=4"));
        std::thread::sleep(std::time::Duration::from_secs(2));
        writeln!(input).unwrap();
    });
    let grown = Stacks::of(&workspace, "reply.pb.gz", "inuse_space");
    assert_eq!([grown.under("first"), grown.under("second")], [0.0, 2.0 * MB]);
    drop(input);
}

#[test]
fn the_legacy_format_is_refused() {
    let (_workspace, outcome) = run_case("family", "out.prof,heap=on");
    assert!(outcome.success().stderr.contains("end the name in .pb.gz"));
}
