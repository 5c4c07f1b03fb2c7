//! At interval 1 the counts are exact, for a user with no privileges.

use super::{FILE, has_event, profile_of, total_in, with_program};
use crate::support::Workspace;

fn stacks(workspace: &Workspace, options: &str, words: &[&str]) -> Vec<(String, u64)> {
    profile_of(workspace, workspace.preloaded(words[0], &format!("{FILE},{options}")).args(&words[1..]))
}

#[test]
fn calls_of_a_function_and_their_arguments() {
    let workspace = with_program("counts.c", &[]);
    if !has_event(&workspace, "calls_of_a_function", "FUNCTION") {
        return;
    }
    for (options, total) in [("", 700), ("interval=7", 700), ("arg=2", 2100), ("arg=5", 7700)] {
        let stacks = stacks(&workspace, &format!("event=hidden,{options}"), &["./counts", "calls"]);
        assert!(
            matches!(&stacks[..], [(stack, value)] if *value == total && stack.ends_with(";main;calls;hidden")),
            "{options}: {stacks:?}"
        );
    }
    // Half of them block every signal.
    assert_eq!(
        total_in(&stacks(&workspace, "event=hidden", &["./counts", "threads"]), "all_kinds;calls;hidden"),
        12 * 700
    );
    // No thread lasts for a whole interval, so each is a toss of a coin. The room is over four standard deviations.
    let sparse = || total_in(&stacks(&workspace, "event=hidden,interval=1400", &["./counts", "threads"]), "");
    let total: u64 = (0..16).map(|_| sparse()).sum();
    assert!(total.abs_diff(16 * 12 * 700) <= 16 * 2 * 1400, "{total}");
    assert_eq!(total_in(&stacks(&workspace, "event=pthread_setspecific", &["./counts", "threads"]), ""), 0);
    // The handler calls it too.
    assert_eq!(total_in(&stacks(&workspace, "event=memcpy", &["./counts", "copies"]), ""), 400);
    workspace
        .sigprof(&["record", "-e", "hidden", "-o", FILE, "--", "sh", "-c", "./counts child; ./counts calls"])
        .success();
    assert_eq!(total_in(&workspace.folded(FILE), ""), 1400);
}

#[test]
fn sized_functions_count_in_bytes() {
    let workspace = with_program("counts.c", &[]);
    if !has_event(&workspace, "sized_functions", "malloc") {
        return;
    }
    assert_eq!(total_in(&stacks(&workspace, "event=malloc,arg=0", &["./counts", "allocations"]), ""), 100);
    assert_eq!(total_in(&stacks(&workspace, "event=malloc", &["./counts", "allocations"]), ""), 1_234_500);
    assert!(
        workspace.go_pprof(&["-raw", FILE]).contains("samples/count malloc/bytes\n        100    1234500:")
    );
    workspace.run(workspace.preloaded("./counts", "out.prof,event=malloc").arg("allocations")).success();
    assert!(
        workspace.sigprof(&["report", "out.prof"]).success().stdout.starts_with("Total: 1.23 MB of malloc")
    );
    assert!(workspace.go_pprof(&["-top", "-sample_index=samples", "out.prof"]).contains("of 1234500 total"));

    let sizes = [
        ("write", 11),
        ("read", 12),
        ("send", 13),
        ("recv", 14),
        ("sendto", 15),
        ("recvfrom", 16),
        ("mmap", 8192),
    ];
    for (function, size) in sizes {
        let stacks = stacks(&workspace, &format!("event={function}"), &["./counts", "transfers"]);
        assert_eq!(total_in(&stacks, ";transfers;"), 10 * size, "{function}: {stacks:?}");
    }
}

#[test]
fn calls_from_libraries_count_when_the_program_has_a_stub() {
    let workspace = with_program("counts.c", &["-no-pie", "-fno-pie"]);
    if has_event(&workspace, "calls_from_libraries", "malloc") {
        let summary =
            workspace.sigprof(&["record", "-e", "malloc", "./counts", "duplicates"]).success().stderr;
        assert!(summary.contains("callers of malloc:\n  100.0%      500 B  strdup\n"), "{summary}");
    }
}

#[test]
fn accesses_to_memory() {
    let workspace = with_program("counts.c", &["-no-pie"]);
    if !has_event(&workspace, "accesses_to_memory", "mem:SYMBOL") {
        return;
    }
    let symbols = workspace.run(workspace.command("nm").arg("counts")).success().stdout;
    let address = symbols.lines().find_map(|line| line.strip_suffix(" b pair")).unwrap();
    for (place, expected) in [
        ("pair+4/4:w", [300, 0, 0]),
        ("pair+0x4:RW", [300, 200, 0]),
        ("pair", [300, 200, 50]),
        (&format!("0x{address}/4:w"), [0, 0, 50]),
    ] {
        let stacks = stacks(&workspace, &format!("event=mem:{place}"), &["./counts", "memory"]);
        assert_eq!(
            [";writes;", ";reads;", ";neighbour;"].map(|name| total_in(&stacks, name)),
            expected,
            "{place}"
        );
    }
}

#[test]
fn names_of_cpp() {
    let workspace = with_program("names.cpp", &[]);
    if !has_event(&workspace, "names_of_cpp", "FUNCTION") {
        return;
    }
    for (event, total) in [
        ("shop::Till::open", 30),
        ("shop::Till::ring(double)", 60),
        ("_ZN4shop4Till4ringEi", 30),
        ("mem:shop::takings:w", 30),
        ("mem:shop::takings", 30),
    ] {
        assert_eq!(
            total_in(&stacks(&workspace, &format!("event={event}"), &["./names"]), ";main;"),
            total,
            "{event}"
        );
    }
    let stderr = workspace.sigprof(&["record", "-e", "shop::Till::ring", "./names"]).stderr;
    assert!(stderr.contains("could be 2 symbols") && stderr.contains("'shop::Till::ring(int)'"), "{stderr}");
}

#[test]
fn page_faults() {
    let workspace = with_program("counts.c", &[]);
    if !has_event(&workspace, "page_faults", "page-faults") {
        return;
    }
    let stacks = stacks(&workspace, "event=Page-Faults", &["./counts", "faults"]);
    assert_eq!(total_in(&stacks, ";main;faults;touch;"), 1000, "{stacks:?}");
    assert!(total_in(&stacks, "") < 1020, "{stacks:?}");
}

#[test]
fn a_thread_from_before_the_start_counts_at_once_and_the_api_does_not() {
    let workspace = with_program("started.c", &[]);
    if !has_event(&workspace, "a_thread_from_before", "malloc") {
        return;
    }
    let options = ["malloc.pb,event=malloc", "cpu.pb", "free.pb,event=free"];
    workspace.run(workspace.unprivileged("./started").args(options)).success();
    for (file, total) in [("malloc.pb", 1_234_500), ("free.pb", 100)] {
        let stacks = workspace.folded(file);
        assert_eq!(
            [total_in(&stacks, "wait_for_work;work;"), total_in(&stacks, "")],
            [total; 2],
            "{stacks:?}"
        );
    }
}

#[test]
fn hardware_counters_see_the_hot_loop() {
    let workspace = with_program("counts.c", &[]);
    for event in super::HARDWARE_EVENTS {
        if has_event(&workspace, "hardware_counters", event) {
            let stacks = stacks(&workspace, &format!("event={event}"), &["./counts", "both_times"]);
            assert!(total_in(&stacks, "user_time;burn") > total_in(&stacks, "") / 2, "{event}: {stacks:?}");
        }
    }
}

#[test]
fn events_count_after_a_handler_has_jumped_out_of_our_work() {
    let workspace = with_program("jumps_out.c", &[]);
    if has_event(&workspace, "events_count_after_a_jump", "page-faults") {
        let stacks = stacks(&workspace, "event=page-faults,interval=1", &["./jumps_out"]);
        assert_eq!(total_in(&stacks, "main;touch_pages"), 1000);
    }
}
