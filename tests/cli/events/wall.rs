//! Wall time covers every thread, and by default ends no wait early.

use super::{FILE, profile_of, with_program};
use crate::common::{assert_seconds, seconds_in};
use crate::support::Workspace;

const WAYS: [&str; 5] = [
    "start_thread;polls;",
    "start_thread;epolls;",
    "start_thread;computes",
    "start_thread;masked;reads;",
    "call_main;main;",
];

/// Returns how many waits ended early, and how long the threads lived.
fn run(workspace: &Workspace, options: &str, arguments: &[&str]) -> (u32, f64) {
    let outcome = workspace
        .run(workspace.preloaded("./waits", &format!("{FILE},event=wall,{options}")).args(arguments))
        .success();
    assert_eq!(outcome.stderr, "");
    let (early, seconds) = outcome.stdout.trim().split_once(' ').unwrap();
    (early.parse().unwrap(), seconds.parse().unwrap())
}

fn assert_every_thread_has_its_time(workspace: &Workspace, seconds: f64) {
    let stacks = workspace.folded(FILE);
    println!("{stacks:?}");
    WAYS.iter().for_each(|way| assert_seconds(seconds_in(&stacks, way), seconds));
    // Only a frame whose size varies may need a guess.
    let sized =
        [";calls_sized_frame;sized_frame;", ";calls_sized_frame;profiler_guessed_callers;sized_frame;"];
    assert_seconds(sized.iter().map(|way| seconds_in(&stacks, way)).sum(), seconds);
    workspace.sigprof(&["convert", FILE, "--by", "state,thread", "-o", "states.folded"]).success();
    let states = workspace.folded("states.folded");
    assert_seconds(seconds_in(&states, "state waiting;thread masked;"), seconds);
    assert_seconds(seconds_in(&states, "state waiting;"), 5.0 * seconds);
    let running: Vec<_> =
        states.into_iter().filter(|(stack, _)| stack.starts_with("state running;")).collect();
    assert_seconds(seconds_in(&running, ";computes"), seconds);
}

#[test]
fn sleepers_are_seen_without_being_woken() {
    // A frame that keeps a frame pointer needs one that the kernel does not tell.
    for flags in [["-O2"; 2], ["-O0"; 2], ["-O2", "-fno-omit-frame-pointer"]] {
        let workspace = with_program("waits.c", &flags);
        let (early, seconds) = run(&workspace, "freq=500", &[]);
        assert_eq!(early, 0);
        assert_every_thread_has_its_time(&workspace, seconds);
    }
}

#[test]
fn the_signalling_engines_see_the_same_and_end_waits() {
    let workspace = with_program("waits.c", &[]);
    for engine in ["timer", "thread"] {
        let (early, seconds) = run(&workspace, &format!("engine={engine}"), &[]);
        assert!(early > 0);
        assert_every_thread_has_its_time(&workspace, seconds);
    }
}

#[test]
fn a_thousand_idle_threads_all_count() {
    let workspace = with_program("waits.c", &[]);
    let (early, seconds) = run(&workspace, "", &["1100"]);
    let each = seconds_in(&workspace.folded(FILE), ";idles;reads;") / 1100.0;
    // They were there while the others were being made, too.
    assert!(early == 0 && each > 0.75 * seconds && each < 3.0 * seconds, "{each} s of {seconds} s");
}

#[test]
fn threads_from_before_the_start_count() {
    let workspace = with_program("started.c", &[]);
    let options = ["first.pb,event=wall", &format!("{FILE},event=wall")];
    let stacks = profile_of(&workspace, workspace.unprivileged("./started").args(options));
    let (worker, main) = (seconds_in(&stacks, ";wait_for_work;"), seconds_in(&stacks, ";main;"));
    assert!(main > 0.25, "{stacks:?}");
    assert_seconds(worker, main);
}

#[test]
fn cpuprofile_realtime_selects_it() {
    let workspace = Workspace::new();
    let mut command = workspace.unprivileged("sleep");
    command
        .arg("0.5")
        .env("LD_PRELOAD", workspace.library())
        .env("CPUPROFILE", "out.prof")
        .env("CPUPROFILE_REALTIME", "1");
    workspace.run(&mut command).success();
    assert!(seconds_in(&workspace.folded("out.prof"), "nanosleep") > 0.4);
    assert!(workspace.sigprof(&["report", "out.prof"]).stdout.contains(" of wall "));
}

#[test]
fn record_follows_children_and_keeps_the_waits_of_one_that_is_killed() {
    let workspace = Workspace::new();
    workspace
        .sigprof(&[
            "record",
            "-e",
            "wall",
            "-o",
            FILE,
            "--",
            "sh",
            "-c",
            "(sleep 0.5; :); sleep 60 & sleep 1; kill -9 $!",
        ])
        .success();
    assert!(seconds_in(&workspace.folded(FILE), "nanosleep") > 2.0);
}

#[test]
fn the_watcher_stays_out_of_the_way_of_privileges_and_exits() {
    let workspace = with_program("changes.c", &[]);
    let status =
        workspace.run(workspace.preloaded("./changes", &format!("{FILE},event=wall")).arg("raw_exit")).status;
    assert_eq!(status.code(), Some(7));
    if !nix::unistd::geteuid().is_root() {
        return crate::support::skip("the_watcher_stays_out_of_the_way", "changing user needs root");
    }
    for change in ["drop", "borrow", "chroot"] {
        let mut command = workspace.command("./changes");
        command
            .arg(change)
            .env("LD_PRELOAD", workspace.library())
            .env("SIGPROF", format!("{FILE},event=wall"));
        assert!(seconds_in(&profile_of(&workspace, &mut command), "wait_afterwards") > 0.2, "{change}");
    }
}

#[test]
fn the_wait_for_a_cpu_after_a_sleep_belongs_to_the_call_that_slept() {
    let workspace = with_program("wakes_on_busy_cpu.c", &[]);
    let options = format!("{FILE},event=wall,freq=1000");
    let truth: f64 = workspace
        .run(&mut workspace.preloaded("./wakes_on_busy_cpu", &options))
        .success()
        .stdout
        .trim()
        .parse()
        .unwrap();
    let stacks = workspace.folded(FILE);
    println!("{stacks:?}");
    assert!(seconds_in(&stacks, ";brief_work") < 4.0 * truth + 0.15);
    assert!(seconds_in(&stacks, ";worker;") > 0.6 * 3.0 * 1.5);
}
