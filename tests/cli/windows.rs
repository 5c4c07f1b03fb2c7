//! A delay, a duration, rotation and snapshots.

use crate::common::{assert_seconds, seconds_in};
use crate::support::{Outcome, Profile, Workspace};
use std::fs;

fn run(workspace: &Workspace, program: &str, options: &str) -> Outcome {
    let path = workspace.compile_linked("tests/programs/live/windows.c", "windows", &[]);
    workspace.run(workspace.unprivileged(path).args([program, options]))
}

fn legacy_seconds(workspace: &Workspace, files: &[String], functions: &[&str]) -> f64 {
    files.iter().map(|file| Profile::read(workspace.path(file)).seconds_in(functions)).sum()
}

#[test]
fn windows_add_up_to_the_cpu_time() {
    for name in ["w-%n.prof", "w-%n.pb.gz"] {
        let workspace = Workspace::new();
        let outcome = run(&workspace, "busy", &format!("{name},freq=1000,rotate=100ms")).success();
        let (files, cpu_seconds) = (workspace.files("w-"), outcome.stdout.trim().parse::<f64>().unwrap());
        assert!(files.len() >= 4 && workspace.files(".w-").is_empty(), "{files:?}");
        let files: Vec<_> = files.iter().map(String::as_str).collect();
        workspace.sigprof(&[&["convert", "-o", "all.pb"], &files[..]].concat()).success();
        let stacks = workspace.folded("all.pb");
        // Each of five or more boundaries would lose or repeat a tenth.
        assert!((seconds_in(&stacks, "work") - 1.0).abs() < 0.07, "{stacks:?}");
        assert!((seconds_in(&stacks, "") - cpu_seconds).abs() < 0.07, "{cpu_seconds} s, but {stacks:?}");
        assert!(workspace.go_pprof(&[&["-top", "-symbolize=none"], &files[..]].concat()).contains("total"));
    }
}

#[test]
fn only_the_time_between_the_delay_and_the_duration_counts() {
    for event in ["cpu", "wall"] {
        let options = format!("out.prof,freq=1000,delay=1s,duration=1,event={event}");
        let is_on_time =
            |workspace: &Workspace| run(workspace, "stages", &options).success().stdout == "on time\n";
        let Some(workspace) = (0..5).map(|_| Workspace::new()).find(is_on_time) else {
            crate::support::skip("a delay and a duration", "the machine is too busy to keep to the times");
            continue;
        };
        let profile = Profile::read(workspace.path("out.prof"));
        assert_eq!(profile.seconds_in(&["early"]) + profile.seconds_in(&["late"]), 0.0);
        assert!(profile.seconds_in(&["middle"]) > 0.03);
        assert_seconds(profile.seconds(), if event == "cpu" { 0.05 } else { 1.0 });
    }
}

#[test]
fn an_idle_process_rotates_and_deletes_only_its_own_files() {
    let workspace = Workspace::new();
    fs::write(workspace.path("w-1.prof"), "older").unwrap();
    // The program has to see two files before they are deleted.
    run(&workspace, "idle", "w-%n.prof,rotate=200ms,keep=4").success();
    let text = |name| fs::read_to_string(workspace.path(name)).unwrap();
    assert_eq!([text("w-1.prof"), text("w-2.prof")], ["older", "mine"]);
    let files = workspace.files("w-");
    assert!(files.len() == 2 + 4 && !files.contains(&"w-0.prof".into()), "{files:?}");
}

#[test]
fn a_child_has_its_own_windows_and_exec_finishes_the_last() {
    let workspace = Workspace::new();
    let child = run(&workspace, "family", "w-%t-%n.prof,freq=1000,rotate=100ms").success().stdout;
    let (childs, parents): (Vec<_>, Vec<_>) =
        workspace.files("w-20").into_iter().partition(|file| file.ends_with(&format!("_{}", child.trim())));
    assert!(childs.len() >= 2 && workspace.files(".w-").is_empty(), "{childs:?}");
    assert_seconds(legacy_seconds(&workspace, &childs, &["in_child"]), 0.35);
    assert_seconds(legacy_seconds(&workspace, &parents, &[]), 0.05);
}

#[test]
fn a_failed_exec_and_a_full_disk_leave_the_last_good_windows() {
    let workspace = Workspace::new();
    run(&workspace, "troubled", "w-%n.prof,freq=1000,rotate=100ms,keep=2").success();
    let files = workspace.files("w-");
    assert_eq!(files.len(), 2, "{files:?}");
    assert!(legacy_seconds(&workspace, &files, &[]) > 0.0);
}

#[test]
fn the_process_ends_with_its_last_thread() {
    assert_eq!(run(&Workspace::new(), "raw_exit", "rotate=1h").status.code(), Some(7));
}

#[test]
fn a_link_is_written_through() {
    let workspace = Workspace::new();
    fs::create_dir(workspace.path("open")).unwrap();
    fs::set_permissions(workspace.path("open"), fs::metadata(workspace.path("")).unwrap().permissions())
        .unwrap();
    std::os::unix::fs::symlink("real.prof", workspace.path("open/link.prof")).unwrap();
    run(&workspace, "snapshots", "open/link.prof,freq=1000,duration=1h").success();
    assert!(workspace.path("open/link.prof").is_symlink());
    assert_seconds(Profile::read(workspace.path("open/real.prof")).seconds(), 0.1);
}

#[test]
fn memory_and_descriptors_stay_flat() {
    let workspace = Workspace::new();
    let outcome = run(&workspace, "soak", "w-%n.pb.gz,freq=10000,rotate=100ms,keep=3").success();
    let (growth_kb, descriptor) = outcome.stdout.trim().split_once(' ').unwrap();
    // A lane that a busy moment brings into use takes up to 600 KB.
    assert!(growth_kb.parse::<u64>().unwrap() < 2000 && descriptor == "3", "{}", outcome.stdout);
    assert_eq!(workspace.files("w-").len(), 3);
}

#[test]
fn a_snapshot_is_the_profile_so_far() {
    for file in [":memory:", "out.prof"] {
        let workspace = Workspace::new();
        run(&workspace, "snapshots", &format!("{file},freq=1000")).success();
        assert_eq!(workspace.path(file).exists(), file != ":memory:");
        let (first, last) = (workspace.folded("first.copy"), workspace.folded("last.copy"));
        assert_eq!(seconds_in(&first, ";late"), 0.0);
        for (stacks, function) in [(&first, ";early"), (&last, ";early"), (&last, ";late")] {
            assert_seconds(seconds_in(stacks, function), 0.05);
        }
        assert!(workspace.go_pprof(&["-top", "-symbolize=none", "last.copy"]).contains("total"));
    }
}
