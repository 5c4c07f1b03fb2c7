//! Hosts under a developer's other tools behave as they do without us.

use super::{OPTIONS, assert_undisturbed, build};
use crate::hosts::runner::assert_has_stage;
use crate::support::{Profile, Workspace, release_dir};

#[test]
fn sanitizers_report_only_the_hosts_own_faults() {
    for flags in [
        &["-fsanitize=thread"][..],
        &["-fsanitize=thread", "-static-libtsan"],
        &["-fsanitize=address", "-static-libasan"],
    ] {
        println!("with {flags:?}");
        let workspace = Workspace::new();
        let host = build(&workspace, "allocates_in_threads", flags);
        for library in [workspace.library(), workspace.late_loader()] {
            assert_undisturbed(workspace.run(workspace.preloaded(&host, OPTIONS).env("LD_PRELOAD", library)));
            assert_has_stage(&Profile::read(workspace.path("out.prof")), "in_thread");
        }
        if flags[0] == "-fsanitize=thread" {
            let report = workspace.run(workspace.preloaded(&host, OPTIONS).arg("race")).stderr;
            assert!(report.contains("data race") && !report.contains("libsigprof"), "{report}");
        }
    }
}

#[test]
fn the_archive_declines_to_run_under_thread_sanitizer() {
    let (workspace, archive) = (Workspace::new(), release_dir().join("libsigprof.a"));
    let flags = ["-fsanitize=thread", "-u", "profiler_start", archive.to_str().unwrap()];
    let mut command = workspace.unprivileged(build(&workspace, "allocates_in_threads", &flags));
    let outcome = workspace.run(command.env("SIGPROF", OPTIONS)).success();
    assert!(outcome.stdout == "ok\n" && outcome.stderr.lines().count() == 1, "{}", outcome.stderr);
    assert!(outcome.stderr.contains("link with the shared library"), "{}", outcome.stderr);
}

#[test]
fn under_valgrind_there_is_one_line_and_no_profile() {
    let workspace = Workspace::new();
    let mut command = workspace.preloaded("valgrind", OPTIONS);
    command.args(["-q", "--error-exitcode=9"]).arg(build(&workspace, "allocates_in_threads", &[]));
    let outcome = workspace.run(&mut command).success();
    assert!(outcome.stdout == "ok\n" && outcome.stderr.lines().count() == 1, "{}", outcome.stderr);
    assert!(outcome.stderr.starts_with("sigprof: not profiling: Valgrind"), "{}", outcome.stderr);
}

#[test]
fn gprof_and_we_both_see_the_time() {
    let workspace = Workspace::new();
    let host = workspace.compile("tests/programs/endings.c", "host", &["-pg"]);
    let outcome = workspace.run(workspace.preloaded(&host, OPTIONS).arg("return"));
    let table = workspace.run(workspace.command("gprof").args(["-b", "-p", "host"])).success().stdout;
    let row = table.lines().find(|line| line.ends_with(" burn")).unwrap_or_else(|| panic!("{table}"));
    let theirs: f64 = row.split_whitespace().nth(2).unwrap().parse().unwrap();
    for seconds in [theirs, Profile::read(workspace.path("out.prof")).seconds_in(&["burn"])] {
        assert!((seconds / outcome.cpu_seconds - 1.0).abs() < 0.35, "{seconds} s of {}", outcome.cpu_seconds);
    }
}

#[test]
fn the_archive_links_into_a_program_for_gprof() {
    let (workspace, archive) = (Workspace::new(), release_dir().join("libsigprof.a"));
    let host = build(
        &workspace,
        "allocates_in_threads",
        &["-pg", "-u", "profiler_start", archive.to_str().unwrap()],
    );
    assert_undisturbed(workspace.run(workspace.unprivileged(host).env("SIGPROF", OPTIONS)));
    assert_eq!(workspace.files("gmon.out"), ["gmon.out"]);
}
