//! The library writes profile.proto when the file's name asks for it, and that file too is always valid.

use crate::common::{assert_seconds, seconds_in};
use crate::support::Workspace;
use std::collections::HashSet;
use std::fs;
use std::os::unix::process::ExitStatusExt;

/// The total according to `go tool pprof`, which refuses a torn file or a wrong checksum.
fn go_seconds(workspace: &Workspace, file: &str) -> f64 {
    let top = workspace.go_pprof(&["-top", "-symbolize=none", "-unit=ns", file]);
    let total = top.split_once(" total\n").unwrap_or_else(|| panic!("{top}")).0.rsplit(' ').next().unwrap();
    total.trim_end_matches("ns").parse::<f64>().unwrap() / 1e9
}

#[test]
fn each_process_has_its_own_file_with_threads_and_build_ids() {
    const BUILD_ID: &str = "0123456789abcdef0123456789abcdef01234567";
    for (file, is_gzip) in [("out-%p.pb", false), ("out-%p.pb.gz", true)] {
        let workspace = Workspace::new();
        let program = workspace.compile(
            "tests/programs/record/family.c",
            "family of two",
            &[&format!("-Wl,--build-id=0x{BUILD_ID}")],
        );
        let outcome =
            workspace.run(&mut workspace.preloaded(program, &format!("{file},freq=1000"))).success();
        let files: Vec<_> = outcome.stdout.split_whitespace().map(|pid| file.replace("%p", pid)).collect();
        assert_eq!(fs::read(workspace.path(&files[0])).unwrap().starts_with(&[0x1f, 0x8b]), is_gzip);
        assert_seconds(go_seconds(&workspace, &files[0]), 0.2);
        assert_seconds(go_seconds(&workspace, &files[1]), 0.1);
        assert_seconds(seconds_in(&workspace.folded(&files[1]), "main;in_child"), 0.1);
        let raw = workspace.go_pprof(&["-raw", "-symbolize=none", &files[0]]);
        for expected in ["thread:[the worker]", "process:[family]", "cpu/nanoseconds", BUILD_ID] {
            assert!(raw.contains(expected), "{expected} is not in {raw}");
        }
    }
}

#[test]
fn a_launcher_hands_over_the_name_and_a_child_adds_its_id() {
    let workspace = Workspace::new();
    let program = workspace.compile("tests/programs/record/family.c", "family", &[]);
    let outcome = workspace.run(workspace.preloaded("env", "out.pb.gz,freq=1000").arg(program)).success();
    let child = format!("out.pb.gz_{}", outcome.stdout.split_whitespace().nth(1).unwrap());
    assert_seconds(go_seconds(&workspace, "out.pb.gz"), 0.2);
    assert_seconds(go_seconds(&workspace, &child), 0.1);
}

#[test]
fn a_kill_in_the_middle_of_saving_leaves_a_valid_file() {
    let workspace = Workspace::new();
    let program = workspace.compile_linked("tests/programs/many_stacks.c", "many_stacks", &[]);
    let mut seconds = 0.0;
    for round in 0..20 {
        let mut command = workspace.preloaded(&program, "out.pb.gz,freq=10000");
        let outcome = workspace.run(command.args(["killed", &(500 + 4937 * round).to_string()]));
        assert_eq!(outcome.status.signal(), Some(libc::SIGKILL), "{}", outcome.stderr);
        let stacks = workspace.folded("out.pb.gz");
        assert!(go_seconds(&workspace, "out.pb.gz") < 1.0, "a count is garbage");
        assert!(stacks.iter().all(|(stack, _)| !stack.contains(";0x")), "an address is garbage");
        seconds += seconds_in(&stacks, "burn");
    }
    assert!(seconds > 0.0, "nothing was ever saved");
}

/// These overflow the trace table, the chunks and the writer's memory of locations.
#[test]
fn many_distinct_stacks_keep_their_total() {
    let workspace = Workspace::new();
    let program = workspace.compile("benches/programs/stacks.c", "stacks", &["-O1", "-g0"]);
    let outcome = workspace
        .run(workspace.preloaded(program, "out.pb.gz,freq=10000").args(["200", "100000", "3"]))
        .success();
    let (stacks, total) = (workspace.folded("out.pb.gz"), go_seconds(&workspace, "out.pb.gz"));
    assert_seconds(total, outcome.cpu_seconds);
    assert!((seconds_in(&stacks, "") - total).abs() < 1e-6);
    // A write that a signal stops ends at a page.
    let bytes = fs::read(workspace.path("out.pb.gz")).unwrap();
    assert!(bytes.len() > 100_000 && bytes.chunks(4096).all(|page| page.starts_with(&[0x1f, 0x8b])));
    let mut whole = stacks.iter().filter(|(stack, _)| stack.ends_with(";work")).peekable();
    assert!(whole.peek().is_some() && whole.all(|(stack, _)| stack.matches(";step_").count() == 200));
}

#[test]
fn writes_that_fail_now_and_then_cost_only_their_own_samples() {
    let workspace = Workspace::new();
    let program = workspace.compile_linked("tests/programs/many_stacks.c", "many_stacks", &[]);
    let outcome =
        workspace.run(workspace.preloaded(program, "out.pb.gz,freq=10000").arg("limited")).success();
    assert!(outcome.stderr.contains("samples are missing"), "{}", outcome.stderr);
    assert_seconds(go_seconds(&workspace, "out.pb.gz"), outcome.cpu_seconds);
    let stacks = workspace.folded("out.pb.gz");
    assert!(seconds_in(&stacks, "profiler_lost_samples") > 0.0 && seconds_in(&stacks, "burn") > 0.0);
}

#[test]
fn a_size_limit_leaves_a_valid_file() {
    let workspace = Workspace::new();
    let program =
        workspace.compile_linked("tests/programs/api/size_limit.c", "size_limit", &["-DNAME=\"cpu.pb.gz\""]);
    workspace.run(&mut workspace.unprivileged(program)).success();
    assert!(go_seconds(&workspace, "cpu.pb.gz") > 0.1);
    assert_seconds(seconds_in(&workspace.folded("cpu.pb.gz"), "fits"), 0.15);
}

#[test]
fn each_stack_has_one_record_however_often_it_is_evicted() {
    let workspace = Workspace::new();
    let program = workspace.compile_linked("tests/programs/many_stacks.c", "many_stacks", &[]);
    let outcome =
        workspace.run(workspace.preloaded(program, "out.pb.gz,freq=10000").arg("cycling")).success();
    assert_seconds(go_seconds(&workspace, "out.pb.gz"), outcome.cpu_seconds);
    // It lists the records as they are, each as its values and then its locations.
    let raw = workspace.go_pprof(&["-raw", "-symbolize=none", "out.pb.gz"]);
    let records = raw.split_once("\nLocations").unwrap().0.lines().filter_map(|line| line.split_once(": "));
    let stacks: Vec<_> = records.map(|(_, locations)| locations).collect();
    assert!(stacks.len() > 2000);
    let bytes = fs::metadata(workspace.path("out.pb.gz")).unwrap().len() as usize;
    assert!(
        bytes < 20_000 + 120 * stacks.iter().collect::<HashSet<_>>().len(),
        "{bytes} for {}",
        stacks.len()
    );
}

#[test]
fn stacks_that_are_longer_than_a_page_survive_a_kill() {
    let workspace = Workspace::new();
    let program = workspace.compile("benches/programs/stacks.c", "stacks", &["-O1", "-g0"]);
    for file in ["out.pb", "out.pb.gz"] {
        let mut command = workspace.preloaded("sh", &format!("%e.{file},freq=2000,depth=8000"));
        command.args(["-c", "ulimit -t 1; \"$0\" 5000 100000 9"]).arg(&program);
        workspace.run(&mut command);
        let file = &workspace.files(&format!("stacks.{file}_"))[0];
        assert!(go_seconds(&workspace, file) > 0.5);
        assert!(workspace.folded(file).iter().any(|(stack, _)| stack.matches(";step_").count() == 5000));
    }
}
