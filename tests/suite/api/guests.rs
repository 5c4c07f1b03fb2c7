//! Profiles of guests, through the C API.

use super::common::{assert_about, assert_holds, numbers};
use crate::support::{Outcome, Profile, Workspace};

#[track_caller]
fn run(file: &str, arguments: &[&str]) -> (Workspace, Outcome) {
    let workspace = Workspace::new();
    let program = workspace.compile_linked(&format!("tests/programs/guests/{file}"), "program", &[]);
    let outcome = workspace.run(workspace.unprivileged(program).args(arguments)).success();
    (workspace, outcome)
}

fn decimals(outcome: &Outcome) -> Vec<f64> {
    outcome.stdout.split_whitespace().map(|word| word.parse().unwrap()).collect()
}

/// The records of a legacy file that have any weight, and its text.
fn records<const WORD: usize>(workspace: &Workspace) -> (Vec<(u64, Vec<u64>)>, String) {
    let bytes = std::fs::read(workspace.path("guest.prof")).unwrap();
    let widen = |word: &[u8; WORD]| word.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte));
    let words: Vec<u64> = bytes.as_chunks().0.iter().map(widen).collect();
    assert_eq!(words[..3], [0, 3, 0]);
    let (mut at, mut records) = (5, Vec::new());
    while words[at..at + 3] != [0, 1, 0] {
        let end = at + 2 + words[at + 1] as usize;
        records.extend((words[at] != 0).then(|| (words[at], words[at + 2..end].to_vec())));
        at = end;
    }
    (records, String::from_utf8_lossy(&bytes[WORD * (at + 3)..]).into())
}

#[test]
fn each_profile_has_only_the_time_inside_it() {
    let cases: [&[&str]; 3] = [
        &["engine=auto"],
        &["engine=auto", "whole.prof,freq=1000"],
        &["engine=timer", "whole.prof,engine=timer"],
    ];
    for arguments in cases {
        let (workspace, _) = run("beside.c", arguments);
        assert_holds(&workspace, "first.prof", &[("in_first", 0.2), ("in_second", 0.0), ("outside", 0.0)]);
        let second = assert_holds(&workspace, "second.prof", &[("in_second", 0.3), ("outside", 0.0)]);
        assert_eq!(second.period_us, 2000);
        if arguments.len() > 1 {
            assert_holds(
                &workspace,
                "whole.prof",
                &[("in_first", 0.2), ("in_second", 0.3), ("outside", 0.3)],
            );
        }
    }
}

#[test]
fn calls_and_threads_shorter_than_a_period_add_up() {
    let (workspace, outcome) = run("short_calls.c", &[]);
    let [calls, threads] = decimals(&outcome)[..] else { panic!("{}", outcome.stdout) };
    for (file, expected) in
        [("quarter.prof", calls / 4.0), ("half.prof", calls / 2.0), ("threads.prof", threads)]
    {
        assert_about(Profile::read(workspace.path(file)).seconds(), expected);
    }
}

#[test]
fn entering_and_leaving_make_no_system_call() {
    assert_eq!(run("no_system_calls.c", &[]).1.stdout, "ok\n");
}

#[test]
fn wall_time_has_the_waits_inside() {
    for engine in ["auto", "thread"] {
        let (workspace, outcome) =
            run("wall.c", &[&format!("guest.prof,freq=1000,event=wall,engine={engine}")]);
        if engine == "auto" && outcome.stdout.starts_with("cannot set a breakpoint") {
            crate::support::skip("a guest's wall time with engine=auto", outcome.stdout.trim());
            continue;
        }
        let [waits, works, interruptions] = decimals(&outcome)[..] else { panic!("{}", outcome.stdout) };
        let profile = Profile::read(workspace.path("guest.prof"));
        assert_about(profile.seconds_in(&["waits_inside"]), waits);
        assert_about(profile.seconds_in(&["works_inside"]), works);
        assert_eq!(profile.seconds_in(&["waits_outside"]), 0.0);
        assert_eq!(interruptions == 0.0, engine == "auto", "{interruptions} waits ended early");
    }
}

#[test]
fn a_wait_counts_though_a_tick_is_pending_at_its_end() {
    let (workspace, outcome) = run("busy_wait_end.c", &[]);
    if outcome.stdout.starts_with("cannot set a breakpoint") {
        return crate::support::skip("a guest's wall time with engine=auto", outcome.stdout.trim());
    }
    let seconds = Profile::read(workspace.path("guest.prof")).seconds_in(&["receives"]);
    assert!(seconds > 0.2, "{seconds}");
}

#[test]
fn a_map_or_a_translator_keeps_only_the_guests_frames() {
    let (mapped, translated) =
        (run("mapped.c", &["map", "words=32"]).0, run("mapped.c", &["translator", ""]).0);
    for (workspace, (records, text)) in
        [(&mapped, records::<4>(&mapped)), (&translated, records::<8>(&translated))]
    {
        let (count, frames) = records.iter().max().unwrap();
        assert_eq!(frames, &[0x100, 0x201, 0x201]);
        assert_about(*count as f64 / 1000.0, 0.1);
        assert!(records.iter().map(|(count, _)| count).sum::<u64>() <= count + 5, "{records:x?}");
        assert!(text.contains(&format!("r-xp 00000000 00:00 0 {}\n", workspace.path("guest.bin").display())));
    }
}

#[test]
fn a_stack_that_is_too_deep_ends_in_a_marker() {
    let (records, text) = records::<4>(&run("mapped.c", &["map", "words=32,depth=2"]).0);
    let &[0x100, 0x201, marker] = &records.iter().max().unwrap().1[..] else { panic!("{records:x?}") };
    assert!(text.contains(&format!("{:#x} profiler_cut_stack", marker - 1)), "{text}");
}

#[test]
fn a_small_table_loses_no_stack() {
    let (workspace, outcome) = run("small_table.c", &[]);
    let (records, _) = records::<4>(&workspace);
    let mut callers: Vec<_> = records.iter().filter_map(|(_, frames)| frames.get(299).copied()).collect();
    callers.sort();
    let [calls] = numbers(&outcome);
    assert!(calls > 20);
    assert_eq!(callers, (1000..1000 + calls).collect::<Vec<_>>());
}

#[test]
fn misuse_gives_errors() {
    assert_eq!(run("errors.cpp", &[]).1.stdout, "ok\n");
}

#[test]
fn profiles_come_and_go_while_threads_enter_them() {
    let (_, outcome) = run("churn.c", &[]);
    assert_eq!((&*outcome.stdout, &*outcome.stderr), ("ok\n", ""));
}

#[test]
fn a_forked_child_has_its_own_file_and_exec_saves() {
    let (workspace, outcome) = run("processes.c", &[]);
    let [child] = numbers(&outcome);
    assert_holds(&workspace, "guest.prof", &[("in_parent", 0.2), ("in_child", 0.0)]);
    assert_holds(&workspace, &format!("guest.prof_{child}"), &[("in_child", 0.2), ("in_parent", 0.0)]);
}

#[test]
fn the_host_is_unharmed() {
    let workspace = Workspace::new();
    let program = workspace.compile_linked("tests/programs/guests/hosts.c", "program", &[]);
    let wall = "event=wall,engine=thread";
    for arguments in [
        ["counts_faults", ""],
        ["forbids_perf", ""],
        ["forbids_perf", wall],
        ["reuses_descriptor", wall],
        ["forks_during_changes", "module=m"],
        ["loses_a_thread", wall],
        ["unshares", wall],
        ["many_short_guests", ""],
        ["ignores_sigprof", ""],
    ] {
        println!("{arguments:?}");
        let outcome = workspace.run(workspace.unprivileged(&program).args(arguments)).success();
        assert_eq!(outcome.stdout, "ok\n");
        if let Some((_, reason)) = outcome.stderr.split_once("cannot count faults: ") {
            crate::support::skip("a counted event beside a guest", reason.trim());
        }
    }
}
