//! Go's stacks are whole and unmarked, however it was linked, from inside and from outside.

use crate::common::seconds_in;
use crate::support::{Workspace, skip, source};

const ROOT: &str = "runtime.goexit;runtime.main;main.main;main.repeat;";
const STRIPPED: &str = "-ldflags=-s -w -buildid=";

type Stacks = Vec<(String, u64)>;

fn build(workspace: &Workspace, flags: &[&str], more_source: Option<&str>) {
    let files = ["main.go"].into_iter().chain(more_source);
    let mut go = workspace.command("go");
    go.args(["build", "-o", "program"]).args(flags);
    go.args(files.map(|file| source(&format!("tests/programs/go_stacks/{file}"))));
    workspace
        .run(go.env("CGO_ENABLED", if more_source.is_some() { "1" } else { "0" }).env("CC", "gcc"))
        .success();
}

/// None where it would take perf events, and there are none.
fn record(workspace: &Workspace, arguments: &[&str], is_outside: bool) -> Option<Stacks> {
    let outcome = workspace.sigprof(&[&["record", "-F", "2000"], arguments].concat());
    if outcome.stderr.contains("no permission for perf events") {
        skip("Go from outside", "allow perf events");
        return None;
    }
    let summary = outcome.success().stderr;
    assert_eq!(summary.contains("engine outside"), is_outside, "{summary}");
    Some(workspace.folded("profile.pb.gz"))
}

/// Some stacks have `frames`, and nine in ten of those have all of `callers`, in that order, from their root on.
#[track_caller]
fn assert_under(stacks: &Stacks, frames: &str, callers: &[&str]) {
    let has_callers = |stack: &str| {
        let rest = callers.iter().try_fold(stack, |rest, part| Some(rest.split_once(part)?.1));
        stack.starts_with(callers[0]) && rest.is_some() && !stack.contains("profiler_")
    };
    let (right, wrong): (Stacks, Stacks) =
        stacks.iter().filter(|(stack, _)| stack.contains(frames)).cloned().partition(|it| has_callers(&it.0));
    assert!(seconds_in(&right, "") > 9.0 * seconds_in(&wrong, ""), "{frames}: {wrong:#?}");
}

#[track_caller]
fn assert_go_is_whole(stacks: &Stacks, is_outside: bool) {
    assert_under(stacks, "main.plain;", &[ROOT, "main.plain;main.inlined;main.leaf"]);
    assert_under(stacks, "time.now", &[ROOT, "main.readsClock;time.Now;"]);
    assert_under(stacks, "main.afterFault", &[ROOT, "main.recovers;main.faults;runtime.sigpanic;"]);
    let collector = "runtime.gcBgMarkWorker;runtime.systemstack;runtime.gcBgMarkWorker.func";
    assert_under(stacks, "runtime.gcBgMarkWorker.func", &["runtime.goexit;", collector]);
    if !is_outside {
        assert_under(
            stacks,
            "runtime.copystack",
            &["runtime.goexit;", ";runtime.morestack;runtime.newstack;"],
        );
    }
    // The kernel has no way from there to the goroutine.
    let growth = if is_outside { seconds_in(stacks, "profiler_cut_stack;runtime.morestack") } else { 0.0 };
    let marked = seconds_in(stacks, "profiler_cut") + seconds_in(stacks, "profiler_guessed") - growth;
    assert!(marked < 0.05 * seconds_in(stacks, ""), "{stacks:#?}");
}

#[test]
fn with_gos_own_linker() {
    let workspace = Workspace::new();
    build(&workspace, &[], Some("dynamic.go"));
    assert_go_is_whole(&record(&workspace, &["./program"], false).unwrap(), false);
}

#[test]
fn through_c_and_back() {
    let workspace = Workspace::new();
    build(&workspace, &[], Some("with_c.go"));
    let stacks = record(&workspace, &["./program"], false).unwrap();
    assert_go_is_whole(&stacks, false);
    let into_c = [ROOT, "main.callsC;main._Cfunc_c_spin;runtime.cgocall;runtime.asmcgocall;"];
    assert_under(&stacks, ";c_spin", &into_c);
    let round_trips = [ROOT, "main.callsBack;", ";c_outer;", ";main.goOuter;", ";c_inner;", ";main.goInner;"];
    assert_under(&stacks, "main.goInner;", &round_trips);

    let Some(stacks) = record(&workspace, &["--outside", "./program"], true) else { return };
    assert_go_is_whole(&stacks, true);
    assert_under(&stacks, ";c_spin", &into_c);
    assert_under(&stacks, "main.goInner;", &[ROOT, "main.callsBack;", ";main.goOuter;", ";main.goInner;"]);
}

#[test]
fn position_independent_and_stripped() {
    let workspace = Workspace::new();
    build(&workspace, &["-buildmode=pie", STRIPPED], Some("with_c.go"));
    let stacks = record(&workspace, &["./program"], false).unwrap();
    assert_go_is_whole(&stacks, false);
    assert_under(&stacks, "main.goInner;", &[ROOT, "main.callsBack;", ";main.goOuter;"]);
}

#[test]
fn behind_many_variables_of_c() {
    let workspace = Workspace::new();
    workspace.compile("tests/programs/unwind/much_data.c", "data.o", &["-c"]);
    let flags = format!("-ldflags=-extldflags={}", workspace.path("data.o").display());
    build(&workspace, &[&flags], Some("with_c.go"));
    let stacks = record(&workspace, &["./program"], false).unwrap();
    assert_under(&stacks, "main.goInner;", &[ROOT, "main.callsBack;", ";main.goOuter;"]);
}

#[test]
fn a_program_without_go_is_not_searched_for_it() {
    let workspace = Workspace::new();
    let program = workspace.compile("tests/programs/unwind/untouched_data.c", "program", &[]);
    let outcome = workspace.run(&mut workspace.preloaded(program, "out.pb.gz,freq=1000")).success();
    assert_eq!(outcome.stdout, "0\n");
    assert!(seconds_in(&workspace.folded("out.pb.gz"), "main") > 0.0);
}

#[test]
fn without_libc_it_is_recorded_from_outside() {
    let workspace = Workspace::new();
    build(&workspace, &["-buildmode=pie", STRIPPED], None);
    record(&workspace, &["./program"], true).inspect(|stacks| assert_go_is_whole(stacks, true));
    let outcome = workspace.run(workspace.preloaded("./program", "out.prof").arg("idle")).success();
    assert!(outcome.stderr.contains("does not use libc; run it with `sigprof record`"), "{}", outcome.stderr);
}

#[test]
fn a_link_to_libc_that_it_never_uses_changes_nothing() {
    let workspace = Workspace::new();
    let mut go = workspace.command("go");
    go.args(["build", "-o", "program", "-ldflags=-linkmode=external"])
        .env("CGO_ENABLED", "0")
        .env("CC", "gcc");
    // Newer versions refuse to make such a program.
    if workspace.run(go.arg(source("tests/programs/go_stacks/main.go"))).status.success() {
        let summary = workspace.sigprof(&["record", "./program", "idle"]).stderr;
        assert!(summary.contains("does not use libc"), "{summary}");
    }
}

#[test]
fn as_a_library() {
    let workspace = Workspace::new();
    build(&workspace, &["-buildmode=c-shared", "-ldflags=-buildid="], Some("with_c.go"));
    workspace.compile("tests/programs/unwind/calls_go.c", "host", &["./program"]);
    let stacks = record(&workspace, &["./host"], false).unwrap();
    assert_under(&stacks, ";c_spin", &["_start;", ";main;goLibraryWork;", ";main.repeat;main.callsC;"]);
    assert_under(&stacks, "main.goInner;", &["_start;", ";main;goLibraryWork;", ";c_outer;", ";c_inner;"]);
}
