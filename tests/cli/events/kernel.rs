//! Events in the kernel, and its stacks. They need privileges.

use super::{FILE, has_kernel, privileged, profile_of, total_in, with_program, with_tracefs};
use crate::common::{SIGPROF, assert_seconds, seconds_in};
use crate::support::Workspace;

fn stacks(workspace: &Workspace, options: &str, kind: &str) -> Vec<(String, u64)> {
    profile_of(workspace, &mut privileged(workspace, options, &["./counts", kind]))
}

#[test]
fn tracepoints_count_exactly_and_not_our_own_calls() {
    let workspace = with_program("counts.c", &[]);
    if !has_kernel(&workspace, "tracepoints") {
        return;
    }
    const GETPPID: &str = "event=syscalls:sys_enter_getppid";
    for (kind, total) in [("system_calls", 700), ("threads", 12 * 700), ("own_traps", 700)] {
        let stacks = stacks(&workspace, GETPPID, kind);
        assert_eq!(
            [total_in(&stacks, ";system_calls;syscall;"), total_in(&stacks, "")],
            [total; 2],
            "{kind}: {stacks:?}"
        );
    }
    assert_eq!(total_in(&stacks(&workspace, "event=syscalls:sys_enter_gettid", "signals"), ""), 0);
    for event in ["sys_enter", "sys_exit"] {
        // The other is the write of "ok".
        assert_eq!(
            total_in(&stacks(&workspace, &format!("event=raw_syscalls:{event}"), "system_calls"), ";main;"),
            701
        );
    }

    assert_eq!(total_in(&stacks(&workspace, "event=sched:sched_process_fork", "spawns"), ";main;spawns;"), 5);
    let burst = stacks(&workspace, "event=page-faults,space=both", "burst");
    assert!(total_in(&burst, "profiler_lost_samples") > 0, "{burst:?}");

    // Looking whether the recording is over must not set off the event for ever.
    let record = [
        SIGPROF,
        "record",
        "-d",
        "100",
        "-o",
        FILE,
        "-e",
        "raw_syscalls:sys_enter",
        "./counts",
        "system_calls",
    ];
    workspace.run(&mut with_tracefs(&workspace, "/sys/kernel/tracing", &record)).success();
    assert_eq!(total_in(&workspace.folded(FILE), ";main;"), 701);

    let debug = "/sys/kernel/debug/tracing";
    let id = workspace.run(&mut with_tracefs(
        &workspace,
        debug,
        &["cat", &format!("{debug}/events/syscalls/sys_enter_getppid/id")],
    ));
    for event in [&GETPPID[6..], &format!("trace:{}", id.success().stdout.trim())] {
        workspace
            .run(&mut with_tracefs(
                &workspace,
                debug,
                &[SIGPROF, "record", "-o", FILE, "-e", event, "./counts", "child"],
            ))
            .success();
        assert_eq!(total_in(&workspace.folded(FILE), ";child;"), 700, "{event}");
    }
}

#[test]
fn a_thread_from_before_the_start_counts_at_once() {
    let workspace = with_program("started.c", &[]);
    if has_kernel(&workspace, "a_thread_from_before") {
        let options = format!("{FILE},event=syscalls:sys_enter_getppid");
        let stacks = profile_of(
            &workspace,
            &mut with_tracefs(
                &workspace,
                "/sys/kernel/tracing",
                &["./started", "cpu.pb", &options, "cpu.pb"],
            ),
        );
        assert_eq!(total_in(&stacks, "wait_for_work;work;"), 100, "{stacks:?}");
    }
}

#[test]
fn context_switches_end_no_wait() {
    let workspace = with_program("counts.c", &[]);
    if has_kernel(&workspace, "context_switches") {
        for event in ["context-switches", "sched:sched_switch"] {
            let stacks = stacks(&workspace, &format!("event={event}"), "naps");
            // A busy machine also takes the CPU away.
            assert!((50..100).contains(&total_in(&stacks, ";main;naps;")), "{stacks:?}");
        }
    }
}

#[test]
fn the_hosts_signals_still_end_its_waits() {
    let workspace = with_program("interrupted.c", &[]);
    if has_kernel(&workspace, "the_hosts_signals") {
        for event in ["context-switches", "raw_syscalls:sys_enter"] {
            assert!(
                !profile_of(
                    &workspace,
                    &mut privileged(&workspace, &format!("event={event}"), &["./interrupted"])
                )
                .is_empty()
            );
        }
    }
}

#[test]
fn kernel_stacks_are_named_and_joined_to_the_users() {
    let workspace = with_program("counts.c", &[]);
    if !has_kernel(&workspace, "kernel_stacks") {
        return;
    }
    for (space, user_seconds) in [("both", 0.3), ("kernel", 0.0)] {
        let stacks = stacks(&workspace, &format!("freq=1000,space={space}"), "both_times");
        let in_reads: Vec<_> = stacks
            .iter()
            .filter(|(stack, _)| stack.contains(";main;both_times;kernel_time;"))
            .cloned()
            .collect();
        assert_seconds(seconds_in(&in_reads, ";do_syscall_64;"), 0.3);
        assert!(seconds_in(&in_reads, "vfs_read") > 0.2, "{in_reads:?}");
        assert_seconds(seconds_in(&stacks, ";user_time;burn"), user_seconds);
    }
    assert!((50..100).contains(&total_in(
        &stacks(&workspace, "event=context-switches,space=both", "naps"),
        ";do_sys_poll;"
    )));
}

#[test]
fn no_event_kills_an_exec() {
    let workspace = with_program("counts.c", &[]);
    if !has_kernel(&workspace, "no_event_kills_an_exec") {
        return;
    }
    for options in [
        "freq=20000,space=both",
        "event=syscalls:sys_enter_execve",
        "event=page-faults,space=both",
        "event=raw_syscalls:sys_enter",
    ] {
        for _ in 0..15 {
            assert_eq!(
                workspace.run(&mut privileged(&workspace, options, &["./counts", "execs"])).success().stdout,
                "ok\n",
                "{options}"
            );
        }
    }
}

#[test]
fn what_cannot_be_counted_is_refused() {
    let workspace = with_program("counts.c", &[]);
    if !has_kernel(&workspace, "what_cannot_be_counted") {
        return;
    }
    for (event, words) in [
        ("signal:signal_deliver", "the profiler's own"),
        ("syscalls:sys_enter_rt_sigreturn", "the profiler's own"),
        ("sched:sched_swich", "did you mean 'sched:sched_switch'"),
        ("trace:4000000", "no such tracepoint"),
    ] {
        let stderr = workspace
            .run(&mut privileged(&workspace, &format!("event={event}"), &["./counts", "calls"]))
            .success()
            .stderr;
        assert!(stderr.contains(words), "{event}: {stderr}");
    }
    let unmounted = workspace.run(&mut with_tracefs(
        &workspace,
        "/sys/kernel/elsewhere",
        &[SIGPROF, "record", "-e", "sched:sched_switch", "true"],
    ));
    assert!(unmounted.stderr.contains("mount -t tracefs"), "{}", unmounted.stderr);
}
