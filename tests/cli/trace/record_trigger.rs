//! `--trigger`. The breakpoints are real, and so is the kernel's stopping of their group. The trace is a mock's.

use super::record_mock::{Mock, Running, SCRIPT, assert_says};
use crate::support::skip;
use std::fs;
use std::os::unix::fs::PermissionsExt;

const LIBRARY: &str = "tests/programs/trace/record_library.cpp";

#[test]
fn the_trace_stops_at_a_hit_in_the_first_moments_of_any_program() {
    let Some(mock) = Mock::new(&[]) else { return };
    for (flags, steps) in [("-pie", 1), ("-no-pie", 2), ("-static", 3)] {
        mock.0.compile(SCRIPT, "script", &[flags]);
        let outcome =
            mock.record(&format!("--trigger slow_request ./script early={steps} hit late=50 hit")).success();
        assert_says(&outcome, &["snapshot as thread", "entered 'slow_request'"]);
        assert_eq!(outcome.stdout, "done\n");
        mock.assert_steps(&[(steps, 0)]);
    }
}

#[test]
fn the_command_runs_on_after_the_snapshot() {
    let Some(mock) = Mock::new(&[]) else { return };
    let mut recorder =
        Running::start(&mut mock.command("--trigger slow_request ./script early=1 hit wait exit=5"));
    recorder.await_message("the command runs on");
    mock.assert_steps(&[(1, 0)]);
    assert_eq!(recorder.finish().status.code(), Some(5));
}

#[test]
fn a_library_s_function_goes_by_any_of_its_names() {
    let Some(mock) = Mock::new(&[]) else { return };
    mock.0.compile(LIBRARY, "library.so", &[]);
    mock.record("--trigger in_library ./script early=4 load moved loaded late=9").success();
    mock.assert_steps(&[(4, 0)]);

    mock.0.compile(SCRIPT, "script", &["-Wl,--no-as-needed", "./library.so"]);
    for name in ["_ZN4shop3payEd", "shop::pay(double)"] {
        let outcome = mock.record(&format!("--trigger {name} ./script early=2 library late=9")).success();
        assert_says(&outcome, &["entered 'shop::pay(double)'"]);
        mock.assert_steps(&[(2, 0)]);
    }
    let overloaded = mock.record("--trigger shop::pay ./script early=3 library").success();
    assert_says(&overloaded, &["could be 2 functions", "'shop::pay(int)'", "entered 'shop::pay(double)'"]);
    mock.assert_steps(&[(3, 0)]);
}

#[test]
fn any_thread_or_child_can_hit_it() {
    let Some(mock) = Mock::new(&[]) else { return };
    for birth in ["thread", "fork"] {
        mock.record(&format!("--trigger slow_request ./script early=1 {birth} traced early=2 hit late=9"))
            .success();
        mock.assert_steps(&[(1, 0), (2, 0)]);
    }
    let mut target = mock.target("hit thread wait early=3 hit late=9 wait");
    let recorder = mock.attach(&target, "--trigger slow_request");
    target.resume();
    assert_says(&recorder.finish().success(), &["snapshot as thread"]);
    assert_eq!(target.finish().success().stdout, "waiting\ndone\n");
    mock.assert_steps(&[(3, 0)]);
}

#[test]
fn other_code_at_its_address_after_an_exec_is_no_hit() {
    let Some(mock) = Mock::new(&["-no-pie"]) else { return };
    let mut recorder =
        Running::start(&mut mock.command("--trigger slow_request ./script wait exec hit wait moved early=2"));
    recorder.await_script();
    mock.0.compile(SCRIPT, "script", &["-no-pie", "-Dslow_request=other"]);
    mock.0.files("moved.").iter().for_each(|name| fs::remove_file(mock.0.path(name)).unwrap());
    recorder.miss_until_next_wait();
    assert_says(&recorder.finish().success(), &["snapshot at exit"]);
    mock.assert_steps(&[(2, 0)]);
}

#[test]
fn an_old_kernel_gives_a_later_snapshot() {
    let Some(mock) = Mock::new(&[]) else { return };
    for (quirk, steps) in [("no-groups", 1), ("no-moves", 2)] {
        let mut command =
            mock.command(&format!("--trigger slow_request ./script early={steps} hit wait late=1"));
        let mut recorder = Running::start(command.env("MOCK_PMU", quirk));
        recorder.await_message("snapshot shortly after thread");
        recorder.finish().success();
        mock.assert_steps(&[(steps, 0)]);
    }
}

#[test]
fn a_trigger_that_is_unknown_or_not_hit_leaves_the_snapshot_to_the_exit() {
    let Some(mock) = Mock::new(&[]) else { return };
    for (name, parts) in [
        ("slow_reqest", ["did you mean 'slow_request'?", "was never found"]),
        ("strlen", ["chooses among variants", "was never found"]),
        ("slow_request", ["'slow_request' was not hit", "1 thread"]),
    ] {
        let outcome = mock.record(&format!("--trigger {name} ./script early=1")).success();
        assert_says(&outcome, &[parts[0], parts[1], "snapshot at exit"]);
    }
}

#[test]
fn the_command_sees_no_tracer_and_its_own_signal_state() {
    let Some(mock) = Mock::new(&[]) else { return };
    let grep = "grep -E ^(TracerPid|Sig[PBI]|ShdPnd) /proc/self/status";
    let plain = mock.0.run(mock.0.unprivileged("grep").args(grep.split(' ').skip(1))).success().stdout;
    assert!(plain.contains("TracerPid"), "{plain}");
    assert_eq!(mock.record(&format!("--trigger absent {grep}")).stdout, plain);
}

#[test]
fn a_set_user_id_program_keeps_its_privileges() {
    let Some(mock) = Mock::new(&[]) else { return };
    mock.0.run(mock.0.command("cp").args(["/usr/bin/id", "id"])).success();
    fs::set_permissions(mock.0.path("id"), fs::Permissions::from_mode(0o4755)).unwrap();
    let user = |program: &str| mock.0.run(mock.0.unprivileged(program).arg("-u")).success().stdout;
    if user("./id") == user("id") {
        return skip("tracing a set-user-ID program", "run as root, in a folder that allows those");
    }
    assert_eq!(mock.record("--trigger main ./id -u").stdout, user("./id"));
}
