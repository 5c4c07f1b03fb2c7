//! Hosts that need more of the loader than one plugin.

use super::runner::{STAGE_SECONDS, assert_has_stage, check_host, under_each_engine};
use crate::support::skip::OTHER_CPU;
use crate::support::{Profile, Workspace, skip};
use std::path::Path;

#[test]
fn jemalloc() {
    let workspace = Workspace::new();
    let found = workspace.run(workspace.command("gcc").arg("-print-file-name=libjemalloc.so.2")).success();
    let library = Path::new(found.stdout.trim());
    if !library.is_absolute() {
        return skip("jemalloc", "libjemalloc.so.2 is not installed");
    }
    for host in ["malloc_storm", "fork_threaded", "dynamic_tls"] {
        check_host(host, &[library]);
    }
}

#[test]
fn closing_our_library_does_not_end_the_profile() {
    under_each_engine(|workspace, options| {
        let program = workspace.compile("tests/programs/loader/unload_profiler.c", "host", &[]);
        workspace.run(workspace.unprivileged(program).arg(options)).success();
        let profile = Profile::read(workspace.path("out.prof"));
        assert_has_stage(&profile, "before_dlclose");
        assert_has_stage(&profile, "after_dlclose");
    });
}

#[test]
fn it_starts_where_cpuid_faults() {
    let workspace = Workspace::new();
    let program = workspace.compile("tests/programs/loader/cpuid_faults.c", "host", &[]);
    let outcome = workspace.run(&mut workspace.unprivileged(program));
    if outcome.status.code() == Some(77) {
        return skip("a test with CPUID faulting", OTHER_CPU);
    }
    assert_eq!(outcome.success().stdout, "ok\n");
}

#[test]
fn a_child_never_inherits_the_loaders_lock_from_us() {
    let workspace = Workspace::new();
    let program = workspace.compile("tests/programs/loader/fork_while_starting.c", "host", &[]);
    workspace.run(&mut workspace.unprivileged(program)).success();
}

#[test]
fn a_pointer_from_before_the_start_leads_to_our_wrapper() {
    let workspace = Workspace::new();
    let program = workspace.compile("tests/programs/loader/saved_pointer.c", "host", &[]);
    workspace.run(workspace.unprivileged(&program).arg("dlmopen")).success();
    workspace.run(&mut workspace.unprivileged(program)).success();
    assert_has_stage(&Profile::read(workspace.path("out.prof")), "afterwards");
}

#[test]
fn libraries_that_share_an_address_keep_their_names() {
    const FILE: &str = "tests/programs/loader/same_address.c";
    for build_id in ["-Wl,--build-id", "-Wl,--build-id=none"] {
        under_each_engine(|workspace, options| {
            workspace.compile(FILE, "one.so", &["-DPLUGIN=in_one", "-shared", "-fPIC", build_id]);
            workspace.compile(FILE, "two.so", &["-DPLUGIN=in_two", "-shared", "-fPIC", build_id]);
            let program = workspace.compile(FILE, "host", &[]);
            if workspace.run(&mut workspace.preloaded(program, options)).success().stdout != "same\n" {
                return skip("libraries_that_share_an_address", "the loader chose another address");
            }
            let profile = Profile::read(workspace.path("out.prof"));
            for (function, calls) in [("in_one", 2.0), ("in_two", 1.0)] {
                let seconds = profile.seconds_in(&["main", function]);
                assert!((seconds / STAGE_SECONDS - calls).abs() < 0.6, "{function} has {seconds:.3} s");
            }
        });
    }
}

#[test]
fn the_constructors_and_destructors_of_libraries_are_sampled() {
    const SOURCE: &str = "tests/programs/loader/slow_library.c";
    let workspace = Workspace::new();
    workspace.compile(SOURCE, "work.so", &["-DLIBRARY", "-shared", "-fPIC"]);
    workspace.compile(SOURCE, "wrapper.so", &["-DWRAPPER", "-shared", "-fPIC"]);
    // The last to be named has its constructor called first.
    for libraries in [&["-l:work.so"][..], &["-l:work.so", "-l:wrapper.so"]] {
        let flags = [&["-Wl,--no-as-needed", "-L.", "-Wl,-rpath,$ORIGIN"], libraries].concat();
        let program = workspace.compile(SOURCE, "program", &flags);
        let outcome = workspace.run(&mut workspace.preloaded(program, "out.prof,freq=1000")).success();
        assert_eq!((&*outcome.stdout, &*outcome.stderr), ("ok\n", ""));
        let profile = Profile::read(workspace.path("out.prof"));
        ["in_constructor", "in_destructor"].iter().for_each(|stage| assert_has_stage(&profile, stage));
    }
    // Only a profile that has ended has its name.
    let outcome =
        workspace.run(workspace.preloaded("./program", "early.prof,duration=60s").env("GIVE_UP", "1"));
    assert_eq!(outcome.status.code(), Some(3));
    assert_has_stage(&Profile::read(workspace.path("early.prof")), "give_up");
}

#[test]
fn constructors_that_run_before_a_wrappers_count_as_lost() {
    const SOURCE: &str = "tests/programs/loader/slow_library.c";
    let workspace = Workspace::new();
    workspace.compile(SOURCE, "work.so", &["-DLIBRARY", "-shared", "-fPIC"]);
    workspace.compile(SOURCE, "wrapper.so", &["-DWRAPPER", "-shared", "-fPIC"]);
    for (libraries, expected) in
        [(["-l:wrapper.so", "-l:work.so"], STAGE_SECONDS), (["-l:wrapper.so", "-lm"], 0.0)]
    {
        let flags = [&["-Wl,--no-as-needed", "-L.", "-Wl,-rpath,$ORIGIN"], &libraries[..]].concat();
        workspace.compile(SOURCE, "program", &flags);
        // The shell's time is on the program's clock too.
        let script = "i=0; while [ $i -lt 50000 ]; do i=$((i + 1)); done
            LD_PRELOAD=$PWD/libsigprof.so SIGPROF=out.prof,freq=1000 exec ./program";
        workspace.run(workspace.unprivileged("sh").args(["-c", script])).success();
        let lost = Profile::read(workspace.path("out.prof")).seconds_in(&["profiler_lost_samples"]);
        assert!((lost - expected).abs() <= 0.25 * expected, "{libraries:?}: {lost:.3} s");
    }
}

#[test]
fn our_own_start_is_in_no_profile() {
    let workspace = Workspace::new();
    let script = "for i in $(seq 40); do /bin/true; done";
    workspace.run(workspace.preloaded("sh", "out.prof,freq=20000").args(["-c", script])).success();
    for file in workspace.files("out.prof").iter().take(20) {
        let profile = Profile::read(workspace.path(file));
        let mut frames = profile.stacks.iter().flat_map(|stack| &stack.functions);
        let is_start = |name: &&String| name.contains("session::start") || name.contains("control::begin");
        assert_eq!(frames.find(is_start), None);
    }
}
