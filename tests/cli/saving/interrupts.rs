//! Signals that come while sigprof names addresses or writes a file.

use super::*;
use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;
use std::io::Read;
use std::net::TcpListener;
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

/// `chain`, with its symbols in `chain.debug`.
fn with_stripped_program() -> Workspace {
    let workspace = Workspace::new();
    workspace.compile("tests/programs/symbols/chain.c", "chain", &[]);
    shell(&workspace, "objcopy --only-keep-debug chain chain.debug; strip chain").success();
    workspace
}

/// Calls `interrupt` once the command waits for a debuginfod server that never answers.
/// Its own time limits are past the test's, so only the interruption can end it.
fn while_naming(
    workspace: &Workspace,
    mut command: Command,
    interrupt: impl FnOnce(Pid) + Send,
) -> ExitStatus {
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    command.env("DEBUGINFOD_URLS", format!("http://{}", server.local_addr().unwrap())).env("no_proxy", "*");
    command.env("DEBUGINFOD_CACHE_PATH", "downloads").env("DEBUGINFOD_TIMEOUT", "500");
    let mut process = command.stderr(Stdio::null()).spawn().unwrap();
    let mut connection = server.accept().unwrap().0;
    interrupt(Pid::from_raw(process.id() as i32));
    connection.set_read_timeout(Some(Duration::from_secs(100))).unwrap();
    if let Err(error) = connection.read_to_end(&mut Vec::new()) {
        assert_eq!(error.kind(), std::io::ErrorKind::ConnectionReset, "curl is still there");
    }
    let status = process.wait().unwrap();
    assert_eq!(shell(workspace, "find downloads -type f").success().stdout, "");
    status
}

#[track_caller]
fn assert_can_be_named_later(workspace: &Workspace, what: &str) {
    let script = format!(
        r#"id=$(readelf -n chain | sed -n 's/.*Build ID: //p'); folder=debug/.build-id/${{id:0:2}}
        mkdir -p $folder; cp chain.debug $folder/${{id:2}}.debug
        DEBUGINFOD_URLS= SIGPROF_DEBUG_DIRS=debug "$0" report --format folded {PROFILE} && rm {PROFILE}"#
    );
    let stacks = shell(workspace, &script).success().stdout;
    assert!(stacks.contains("main;outer;hidden;inlined"), "{what}: {stacks}");
}

#[test]
fn record_stops_naming_and_writes_what_it_has() {
    let workspace = with_stripped_program();
    for mode in modes(&workspace) {
        for (signal, is_for_group) in
            [(Signal::SIGINT, true), (Signal::SIGTERM, false), (Signal::SIGHUP, false)]
        {
            let words =
                Vec::from_iter(["record", mode, "./chain"].into_iter().filter(|word| !word.is_empty()));
            let status = while_naming(&workspace, workspace.sigprof_command(&words), |record| {
                if is_for_group { killpg(record, signal) } else { kill(record, signal) }.unwrap();
            });
            assert!(status.success(), "{mode} {signal}: {status}");
            assert_can_be_named_later(&workspace, &format!("{mode} {signal}"));
        }
    }
}

#[test]
fn a_command_that_still_runs_gets_the_signal_too() {
    let workspace = with_stripped_program();
    for mode in modes(&workspace) {
        let words = ["record", mode, "-d", "1", "sh", "-c", "./chain; exec sleep 500"];
        let command =
            workspace.sigprof_command(&Vec::from_iter(words.into_iter().filter(|word| !word.is_empty())));
        let status = while_naming(&workspace, command, |record| kill(record, Signal::SIGTERM).unwrap());
        assert_eq!(status.signal(), Some(libc::SIGTERM), "{mode}");
        assert_can_be_named_later(&workspace, mode);
    }
}

#[test]
fn an_attached_record_stops_naming_too() {
    let workspace = with_stripped_program();
    if modes(&workspace).contains(&"--outside") {
        let mut target = workspace.command("sh").args(["-c", "while :; do ./chain; done"]).spawn().unwrap();
        let command = workspace.sigprof_command(&["record", "-d", "1", "-p", &target.id().to_string()]);
        let status = while_naming(&workspace, command, |record| {
            killpg(Pid::from_raw(target.id() as i32), Signal::SIGKILL).unwrap();
            kill(record, Signal::SIGINT).unwrap();
        });
        assert!(target.wait().is_ok() && status.success(), "{status}");
        assert_can_be_named_later(&workspace, "-p");
    }
}

#[test]
fn a_killed_convert_leaves_no_download() {
    let workspace = with_stripped_program();
    workspace.run(&mut workspace.preloaded("./chain", "raw.pb,freq=1000")).success();
    let command = workspace.sigprof_command(&["convert", "raw.pb", "-o", PROFILE]);
    let status = while_naming(&workspace, command, |convert| kill(convert, Signal::SIGKILL).unwrap());
    assert_eq!(status.signal(), Some(libc::SIGKILL));
}

#[test]
fn an_interrupted_writer_leaves_no_temporary_file() {
    let workspace = Workspace::new();
    let stopper = workspace.compile("tests/programs/record/stop_writing.c", "stop_writing.so", &[]);
    fs::write(workspace.path("in.folded"), "main;work 1\n").unwrap();
    let run = |words: &[&str], signal: i32, variable: &str| {
        let mut command = workspace.sigprof_command(words);
        workspace.run(
            command.env("LD_PRELOAD", &stopper).env("STOP_SIGNAL", signal.to_string()).env(variable, "1"),
        )
    };
    let convert = ["convert", "in.folded", "-o", PROFILE];
    put_older(&workspace);
    let files = workspace.files("");
    for words in [&convert[..], &["diff", "in.folded", "in.folded", "-o", "diff.html"]] {
        for (signal, variable) in [
            (libc::SIGKILL, "TMPFILE"),
            (libc::SIGTERM, "TMPFILE"),
            (libc::SIGTERM, "NO_TMPFILE"),
            (libc::SIGXFSZ, "NO_TMPFILE"),
        ] {
            assert_eq!(run(words, signal, variable).status.signal(), Some(signal));
            assert!(
                has_older(&workspace) && workspace.files("") == files,
                "{signal} {variable}: {:?}",
                workspace.files("")
            );
        }
    }
    // Signal 0 is none.
    for variable in ["TMPFILE", "NO_TMPFILE"] {
        put_older(&workspace);
        run(&convert, 0, variable).success();
        assert!(!has_older(&workspace) && workspace.files("") == files, "{variable}");
    }
}
