//! `/tmp/perf-PID.map`, as a small JIT writes it.

use super::{FILES, MapFile};
use crate::common::{assert_seconds, seconds_in};
use crate::support::{Workspace, skip};
use std::fs::{self, File};
use std::io::Write;
use std::time::{Duration, SystemTime};

const OUTER: &str = ";run;outer \u{fffd}\\t<a: b>;";
const UNLISTED: &str = "0x20000000005";

fn built() -> Workspace {
    let workspace = Workspace::new();
    workspace.compile("tests/programs/jit/mapped_code.c", "jit", &[]);
    workspace
}

/// Returns the map, and the last file that the process wrote.
fn run(workspace: &Workspace, file: &str, arguments: [&str; 2]) -> (MapFile, String) {
    workspace.files(file).iter().for_each(|file| fs::remove_file(workspace.path(file)).unwrap());
    let mut command = workspace.preloaded(workspace.path("jit"), &format!("{file},freq=1000"));
    let map = MapFile(workspace.run(command.args(arguments)).success().stdout.trim().into());
    // After `exec` it may have either name.
    let has_run = |file: &String| seconds_in(&workspace.folded(file), ";run") > 0.05;
    (map, workspace.files(file).into_iter().find(has_run).unwrap())
}

#[track_caller]
fn assert_refused(workspace: &Workspace, file: &str, reason: &str) {
    let outcome = workspace.sigprof(&["report", "--format", "folded", file]).success();
    assert!(outcome.stderr.contains(reason), "{}", outcome.stderr);
    assert!(!outcome.stdout.contains("outer") && !outcome.stdout.contains("stale"), "{}", outcome.stdout);
}

#[test]
fn a_reused_address_has_the_name_that_it_had_then() {
    let workspace = built();
    for file in FILES {
        let _map = run(&workspace, file, ["reuse", "first one"]);
        let stacks = workspace.folded(file);
        for (inner, seconds) in [("first one", 0.1), ("second", 0.2), (UNLISTED, 0.05)] {
            assert_seconds(seconds_in(&stacks, &format!("{OUTER}{inner}")), seconds);
        }
        let top = workspace.go_pprof(&["-top", "jit", file]);
        assert!(top.contains(" run\n") && !top.contains(" 0x3"), "{top}");
    }
    let top = workspace.run(workspace.command("google-pprof").args(["--text", "jit", "out.prof"])).success();
    assert!(top.stdout.contains(" run\n") && !top.stdout.contains(" 0x3"), "{}", top.stdout);
}

#[test]
fn a_map_that_is_written_at_exit_counts_until_another_replaces_it() {
    let workspace = built();
    for file in FILES {
        let (map, _) = run(&workspace, file, ["buffered", "inner"]);
        assert_seconds(seconds_in(&workspace.folded(file), ";inner"), 0.1);
        let (text, hour) = (File::open(&map.0).unwrap(), Duration::from_secs(3600));
        text.set_modified(SystemTime::now() + hour).unwrap();
        assert_refused(&workspace, file, "since the profile was saved");
        text.set_modified(SystemTime::now() - hour).unwrap();
        assert_refused(&workspace, file, "an earlier process");
    }
}

#[test]
fn an_earlier_process_gives_no_names() {
    let workspace = built();
    for file in FILES {
        let (_map, written) = run(&workspace, file, ["before", "silent"]);
        assert_refused(&workspace, &written, "an earlier process");
        for scenario in ["append", "truncate"] {
            let (_map, written) = run(&workspace, file, ["before", scenario]);
            let stacks = workspace.folded(&written);
            assert_seconds(seconds_in(&stacks, &format!("{OUTER}fresh")), 0.1);
            assert_eq!(seconds_in(&stacks, "stale"), 0.0);
        }
    }
}

#[test]
fn a_later_process_gives_no_names() {
    let workspace = built();
    let (map, file) = run(&workspace, "out.pb", ["plain", "inner"]);
    let (mut text, lines) = (File::options().append(true).open(&map.0).unwrap(), "\n200000000000 60 stale\n");
    text.write_all(lines.as_bytes()).unwrap();
    text.set_modified(SystemTime::now() + Duration::from_secs(1)).unwrap();
    let stacks = workspace.folded(&file);
    assert_seconds(seconds_in(&stacks, ";inner"), 0.1);
    assert_eq!(seconds_in(&stacks, "stale"), 0.0);

    text.set_len(0).unwrap();
    text.write_all(lines.repeat(20).as_bytes()).unwrap();
    assert_refused(&workspace, &file, "since the profile was saved");
}

#[test]
fn only_a_regular_file_of_a_trusted_user_is_read() {
    let workspace = built();
    let (map, file) = run(&workspace, "out.pb", ["plain", "inner"]);
    match std::os::unix::fs::chown(&map.0, Some(54321), None) {
        Ok(()) => assert_refused(&workspace, &file, "belongs to user 54321"),
        Err(_) => skip("a map of another user", "only root can make one"),
    }
    fs::copy(&map.0, workspace.path("copy")).unwrap();
    fs::remove_file(&map.0).unwrap();
    std::os::unix::fs::symlink(workspace.path("copy"), &map.0).unwrap();
    assert_refused(&workspace, &file, "not a regular file");
    fs::remove_file(&map.0).unwrap();
    workspace.run(workspace.command("mkfifo").arg(&map.0)).success();
    assert_refused(&workspace, &file, "not a regular file");
}

#[test]
fn processes_with_the_same_addresses_keep_their_own_names() {
    let workspace = built();
    let outcome =
        workspace.sigprof(&["record", "--", "sh", "-c", "./jit plain one; ./jit plain two"]).success();
    outcome.stdout.lines().for_each(|path| drop(MapFile(path.into())));
    workspace.sigprof(&["convert", "profile.pb.gz", "-o", "all.prof"]).success();
    for stacks in ["profile.pb.gz", "all.prof"].map(|file| workspace.folded(file)) {
        assert_seconds(seconds_in(&stacks, ">;one"), 0.1);
        assert_seconds(seconds_in(&stacks, ">;two"), 0.1);
    }
}
