//! `sigprof record` leaves one profile of a command's whole tree, and leaves the command alone.

use crate::common::{SIGPROF, assert_seconds, seconds_in};
use crate::support::{Outcome, Workspace, source};
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;

pub const PROFILE: &str = "profile.pb.gz";

pub fn with_program(name: &str) -> Workspace {
    let workspace = Workspace::new();
    workspace.compile(&format!("tests/programs/record/{name}.c"), name, &[]);
    workspace
}

/// Runs a shell script in which `$0` is sigprof.
pub fn shell(workspace: &Workspace, script: &str) -> Outcome {
    let mut command = workspace.command("bash");
    command
        .args(["-c", script, SIGPROF])
        .env("TMPDIR", workspace.path(""))
        .env("XDG_CACHE_HOME", workspace.path("cache"));
    workspace.run(&mut command)
}

#[test]
fn one_profile_holds_the_whole_tree_after_its_binaries_are_gone() {
    let workspace = with_program("family");
    let outcome = workspace.sigprof(&["record", "--", "sh", "-c", "./family; ./family"]).success();
    fs::remove_file(workspace.path("family")).unwrap();
    let stacks = workspace.folded(PROFILE);
    for stage in ["worker;in_thread", "main;in_child", "main;in_main"] {
        assert_seconds(seconds_in(&stacks, stage), 0.2);
    }
    let top = workspace.go_pprof(&["-top", "-cum", PROFILE]);
    assert!(top.contains("in_child") && top.contains("burn_cpu (inline)"), "{top}");
    let tags = workspace.go_pprof(&["-tags", PROFILE]);
    for expected in outcome.stdout.split_whitespace().chain(["the worker", "family"]) {
        assert!(tags.contains(expected), "{expected} is not in {tags}");
    }
    assert_eq!(workspace.files("sigprof-record"), [""; 0]);
}

#[test]
fn the_summary_names_the_hot_spot_the_engine_and_the_cut_stacks() {
    let workspace = with_program("family");
    let summary = workspace.sigprof(&["record", "--engine=timer", "./family"]).success().stderr;
    assert!(summary.lines().nth(1).unwrap().ends_with("  burn"), "{summary}");
    assert!(summary.contains("from 2 processes") && summary.contains("engine timer;"), "{summary}");
    assert!(summary.contains(" 0 stacks cut"), "{summary}");
    let summary = workspace.sigprof(&["record", "--depth=2", "./family"]).success().stderr;
    assert!(summary.contains("stacks cut") && !summary.contains(" 0 stacks cut"), "{summary}");
}

#[test]
fn threads_that_lose_their_ids_are_told_of() {
    const LINE: &str = "only the first 16384 threads of a process keep their ids\n";
    let workspace = with_program("many_threads");
    let summary = workspace.sigprof(&["record", "-F", "20000", "./many_threads"]).success().stderr;
    if !summary.contains("engine perf;") {
        return crate::support::skip("threads that lose their ids", "allow perf events");
    }
    assert_eq!(summary.matches(LINE).count(), 1, "{summary}");
    assert!(workspace.sigprof(&["report"]).success().stdout.contains(LINE));
}

#[test]
fn a_program_that_is_started_as_another_user_is_recorded() {
    if !nix::unistd::geteuid().is_root() {
        return crate::support::skip("recording another user's program", "it needs root");
    }
    let workspace = with_program("family");
    let launchers = [
        "setpriv --reuid=65534 --regid=65534 --clear-groups",
        "su nobody -s /bin/sh -c",
        "runuser -u nobody --",
    ];
    for launcher in launchers {
        shell(&workspace, &format!(r#""$0" record -- {launcher} ./family"#)).success();
        assert_seconds(seconds_in(&workspace.folded(PROFILE), "main;in_main"), 0.1);
    }
    let said =
        shell(&workspace, r#"mkdir -m 700 closed; TMPDIR=$PWD/closed "$0" record true"#).success().stderr;
    assert!(said.contains("other users are not recorded"), "{said}");
}

#[test]
fn the_rate_and_the_format_are_as_asked() {
    let workspace = with_program("family");
    for (flags, period) in [(&[][..], 1_000_000), (&["-F", "500"], 2_000_000), (&["-i", "250us"], 250_000)] {
        workspace.sigprof(&[&["record"], flags, &["--", "./family"]].concat()).success();
        assert!(workspace.go_pprof(&["-raw", PROFILE]).contains(&format!("Period: {period}\n")), "{flags:?}");
    }
    workspace.sigprof(&["record", "-o", "out.folded", "./family"]).success();
    assert!(fs::read_to_string(workspace.path("out.folded")).unwrap().contains(";main;in_main;"));
}

#[test]
fn the_streams_and_the_status_are_the_commands() {
    let workspace = Workspace::new();
    let outcome =
        shell(&workspace, r#"echo in | "$0" record -- sh -c 'cat; echo "$1" >&2; exit 7' sh --help"#);
    assert_eq!((outcome.status.code(), &*outcome.stdout), (Some(7), "in\n"));
    assert!(outcome.stderr.starts_with("--help\nsigprof: wrote"), "{}", outcome.stderr);
}

#[test]
fn the_command_inherits_the_callers_signals_and_descriptors() {
    let workspace = Workspace::new();
    for setup in ["", "trap '' PIPE INT CHLD; exec 7</dev/null;", "exec <&-;"] {
        let look = "grep -E '^Sig(Blk|Ign)' /proc/self/status; $run ls /proc/self/fd";
        let [bare, recorded] = ["env", "$0 record --"].map(|run| {
            let stdout = shell(&workspace, &format!("{setup} run=\"{run}\"; $run {look}")).success().stdout;
            // The profile's own descriptor is near 1,000.
            stdout
                .lines()
                .filter(|line| line.len() < 3 || line.starts_with("Sig"))
                .collect::<Vec<_>>()
                .join(" ")
        });
        assert_eq!(bare, recorded, "after {setup:?}");
    }
}

#[test]
fn a_crash_still_gives_a_profile() {
    let workspace = Workspace::new();
    workspace.compile("tests/programs/endings.c", "endings", &[]);
    for (how, signal) in [("segv", libc::SIGSEGV), ("sigkill", libc::SIGKILL)] {
        assert_eq!(workspace.sigprof(&["record", "./endings", how]).status.signal(), Some(signal));
        let seconds = seconds_in(&workspace.folded(PROFILE), "main");
        assert!((1.1..1.7).contains(&seconds), "{seconds} s");
    }
}

#[test]
fn ctrl_c_reaches_the_command_once_and_still_gives_a_profile() {
    // `timeout` leaves the terminal's process group.
    let commands = [
        ("./interrupted", "signal 2"),
        ("./interrupted handles", "exit 41"),
        ("timeout 100 ./interrupted", "signal 2"),
    ];
    for (command, ending) in commands {
        let workspace = with_program("interrupted");
        workspace.compile("tests/programs/record/on_terminal.c", "on_terminal", &["-lutil"]);
        let outcome = shell(&workspace, &format!(r#"./on_terminal "$0" record {command}"#)).success();
        assert_eq!(outcome.stdout, ending, "{}", outcome.stderr);
        assert_seconds(seconds_in(&workspace.folded(PROFILE), "main;work"), 0.5);
    }
}

#[test]
fn a_signal_for_sigprof_alone_is_passed_on() {
    let workspace = with_program("interrupted");
    let script = r#""$0" record ./interrupted & until [ -e ready ]; do sleep 0.01; done; kill $!; wait $!"#;
    assert_eq!(shell(&workspace, script).status.code(), Some(128 + libc::SIGTERM));
    assert_seconds(seconds_in(&workspace.folded(PROFILE), "main;work"), 0.5);
}

#[test]
fn a_signal_for_the_process_group_reaches_the_command_once() {
    let workspace = with_program("interrupted");
    let script = r#"set -m; "$0" record ./interrupted handles & until [ -e ready ]; do sleep 0.01; done; kill -INT -$!; wait $!"#;
    assert_eq!(shell(&workspace, script).status.code(), Some(41));
}

#[test]
fn a_program_with_address_sanitizer_runs() {
    let workspace = Workspace::new();
    workspace.compile("tests/programs/record/family.c", "family", &["-fsanitize=address"]);
    workspace
        .run(workspace.sigprof_command(&["record", "./family"]).env("ASAN_OPTIONS", "detect_leaks=0"))
        .success();
    assert_seconds(seconds_in(&workspace.folded(PROFILE), "burn_cpu"), 0.3);
}

#[test]
fn a_duration_ends_the_recording_and_not_the_command() {
    let workspace = with_program("early_and_late");
    let outcome = workspace
        .sigprof(&["record", "-d", "1.9", "--", "sh", "-c", "./early_and_late; echo ended"])
        .success();
    assert_eq!(outcome.stdout, "ended\n");
    let stacks = workspace.folded(PROFILE);
    assert_seconds(seconds_in(&stacks, "main;early"), 0.1);
    assert_eq!(seconds_in(&stacks, "main;late"), 0.0);
}

#[test]
fn a_process_that_outlives_the_command_runs_on_quietly() {
    let workspace = with_program("family");
    let script = r#""$0" record -- sh -c '(until [ -e go ]; do sleep 0.02; done; ./family; echo ended) 2>&1 &' |
        (until [ -e profile.pb.gz ]; do sleep 0.02; done; sleep 0.5; touch go; cat)"#;
    let stdout = shell(&workspace, script).success().stdout;
    assert_eq!(stdout.lines().skip(1).collect::<Vec<_>>(), ["ended"], "{stdout}");
}

#[test]
fn once_the_recording_is_over_nothing_of_it_remains() {
    let daemon = "sh -c './outlives & until [ -e started ]; do sleep 0.02; done'";
    let killed = "./outlives & until [ -e started ]; do sleep 0.02; done; kill -KILL $!; touch killed";
    for event in ["cpu", "wall"] {
        for (script, has_profile, words) in [
            ("-d 1.5 ./outlives", true, "the time is up"),
            (daemon, true, "no longer sampled: outlives ("),
            (killed, false, ""),
        ] {
            let workspace = with_program("outlives");
            let wait = "for _ in $(seq 3000); do [ -e clean ] && exit; sleep 0.02; done; exit 1";
            let said =
                shell(&workspace, &format!(r#""$0" record -e {event} {script}; {wait}"#)).success().stderr;
            assert!(said.contains(words), "{event}, {script}: {said}");
            if has_profile {
                let seconds = seconds_in(&workspace.folded(PROFILE), "while_recorded");
                assert!(seconds > 0.06, "{event}, {script}: {seconds} s");
            }
        }
    }
}

#[test]
fn a_command_for_another_libc_runs_without_the_library() {
    let workspace = Workspace::new();
    workspace
        .run(workspace.command("musl-gcc").arg(source("tests/programs/harm/prints_preload.c")))
        .success();
    assert_eq!(workspace.sigprof(&["record", "sh", "-c", "./a.out && true"]).success().stdout, "none\n");
    let outcome = workspace.sigprof(&["record", "./a.out"]);
    assert!(
        outcome.stderr.contains("another libc or an older glibc, so it is recorded from outside"),
        "{}",
        outcome.stderr
    );
    // Recording from outside needs perf events.
    assert!(outcome.stdout == "none\n" || outcome.stderr.contains("perf"), "{}", outcome.stderr);
}

#[test]
fn mistakes_are_refused_before_the_command_runs() {
    let workspace = Workspace::new();
    fs::write(workspace.path(PROFILE), "older").unwrap();
    for (flags, words) in [
        (["-F", "fast"], "fast"),
        (["-F", "1,file=other"], "1,file=other"),
        (["-i", "10"], "unit"),
        (["-e", "page-fault"], "did you mean 'page-faults'"),
        (["-d", "0"], "seconds"),
        (["-o", "missing/out.pb.gz"], "missing/out.pb.gz"),
        (["-o", "out.xyz"], ".folded"),
    ] {
        let outcome = workspace.sigprof(&[&["record"], &flags[..], &["--", "touch", "ran"]].concat());
        assert!(!outcome.status.success() && outcome.stderr.contains(words), "{flags:?}: {}", outcome.stderr);
    }
    assert!(!workspace.path("ran").exists());
    for (program, code) in [("./absent", 127), ("./profile.pb.gz", 126)] {
        let outcome = workspace.sigprof(&["record", program]);
        assert!(
            outcome.status.code() == Some(code) && outcome.stderr.contains(program),
            "{}",
            outcome.stderr
        );
    }
    assert_eq!(fs::read(workspace.path(PROFILE)).unwrap(), b"older");
}

#[test]
fn samples_are_kept_if_the_profile_cannot_be_written() {
    let workspace = with_program("family");
    fs::create_dir(workspace.path("out")).unwrap();
    let outcome =
        workspace.sigprof(&["record", "-o", "out/a.pb.gz", "--", "sh", "-c", "./family; rmdir out"]);
    assert_eq!(outcome.status.code(), Some(1));
    let folder = outcome.stderr.trim_end().rsplit(' ').next().unwrap();
    shell(&workspace, &format!(r#""$0" convert {folder}/* -o saved.pb.gz"#)).success();
    assert_seconds(seconds_in(&workspace.folded("saved.pb.gz"), "main"), 0.2);
}

#[test]
fn a_static_program_is_explained() {
    let workspace = Workspace::new();
    workspace.compile("tests/programs/record/family.c", "family", &["-static"]);
    let summary = workspace.sigprof(&["record", "./family"]).success().stderr;
    assert!(summary.contains("static"), "{summary}");
}

#[test]
fn a_program_that_links_the_library_is_sampled_once() {
    let workspace = Workspace::new();
    let archive = crate::support::release_dir().join("libsigprof.a");
    workspace.compile_linked("tests/programs/record/family.c", "shared", &["-Wl,--no-as-needed"]);
    workspace.compile(
        "tests/programs/record/family.c",
        "archived",
        &["-uprofiler_start", archive.to_str().unwrap()],
    );
    for program in ["./shared", "./archived"] {
        let outcome = workspace.sigprof(&["record", program]).success();
        assert!(outcome.stderr.starts_with("sigprof: wrote"), "{program}: {}", outcome.stderr);
        assert_seconds(seconds_in(&workspace.folded(PROFILE), "burn_cpu"), 0.3);
    }
}

#[test]
fn a_temporary_folder_may_have_any_name() {
    let workspace = with_program("family");
    let folder = workspace.path("a, b%p\\c");
    fs::create_dir(&folder).unwrap();
    workspace.run(workspace.sigprof_command(&["record", "./family"]).env("TMPDIR", folder)).success();
    assert_seconds(seconds_in(&workspace.folded(PROFILE), "burn_cpu"), 0.3);
}

#[test]
fn the_library_is_unpacked_where_no_other_user_can_replace_it() {
    let workspace = Workspace::new();
    let set_mode = |name: &str, mode: u32| {
        fs::set_permissions(workspace.path(name), Permissions::from_mode(mode)).unwrap()
    };
    let preloaded = || {
        let outcome = workspace.sigprof(&["record", "printenv", "LD_PRELOAD"]).success();
        std::path::PathBuf::from(outcome.stdout.trim_end())
    };
    set_mode("", 0o1777);
    let library = preloaded();
    assert!(library.starts_with(workspace.path("cache/sigprof")), "{}", library.display());

    let whole = fs::read(&library).unwrap();
    fs::write(&library, "damaged").unwrap();
    assert!(fs::read(preloaded()).unwrap() == whole);

    for open_to_all in ["cache", "cache/sigprof"] {
        set_mode(open_to_all, 0o777);
        assert!(!preloaded().starts_with(workspace.path("cache")), "{open_to_all}");
        set_mode(open_to_all, 0o755);
    }
}

#[test]
fn an_unprivileged_user_finds_the_hot_spot_of_python() {
    let workspace = Workspace::new();
    fs::copy(SIGPROF, workspace.path("sigprof")).unwrap();
    fs::copy(source("examples/work.py"), workspace.path("work.py")).unwrap();
    let mut command = workspace.unprivileged(workspace.path("sigprof"));
    command
        .args(["record", "/usr/bin/python3", "work.py"])
        .env_remove("DEBUGINFOD_URLS")
        .env("TMPDIR", workspace.path(""));
    let summary = workspace.run(&mut command).success().stderr;
    assert!(summary.lines().skip(1).take(2).any(|line| line.ends_with(" fibonacci")), "{summary}");
}

#[test]
fn a_parallel_build_shows_its_compilers() {
    let workspace = Workspace::new();
    let programs = source("tests/programs");
    let rule = format!("%.o:\n\tgcc -O2 -I{0} -c {0}/record/family.c -o $@\n", programs.display());
    fs::write(workspace.path("Makefile"), format!(".PHONY: all\nall: a.o b.o c.o d.o\n{rule}")).unwrap();
    workspace.sigprof(&["record", "--", "make", "-j2"]).success();
    let stacks = workspace.folded(PROFILE);
    assert!(seconds_in(&stacks, "toplev::main") > 0.3 * seconds_in(&stacks, ""), "{stacks:?}");
}

#[test]
fn a_filter_of_records_own_that_allows_perf_events_gets_them() {
    let workspace = Workspace::new();
    let launcher = workspace.compile("tests/programs/sandboxed.c", "sandboxed", &[]);
    let record =
        ["record", "-o", "out.pb.gz", "sh", "-c", "i=0; while [ $i -lt 50000 ]; do i=$((i+1)); done"];
    let engine_of = |summary: String| summary.contains("engine perf");
    let mut command = workspace.command(launcher);
    command
        .args(["allow", "exec", crate::common::SIGPROF])
        .args(record)
        .env("XDG_CACHE_HOME", workspace.path("cache"));
    assert_eq!(
        engine_of(workspace.run(&mut command).success().stderr),
        engine_of(workspace.sigprof(&record).success().stderr)
    );
}
