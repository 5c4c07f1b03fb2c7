//! The stepped runs that tests share, and `sigprof trace dump` on their traces.

use super::truth::{Begin, Options, Run, assert_events, build, parse_dump};
use crate::support::{Outcome, Workspace};
use std::fs;
use std::sync::LazyLock;

pub static STATIC: LazyLock<Run> =
    LazyLock::new(|| Run::of(&build("flow.c", "static", &["-static"]), &[], Begin::AtExec));

/// From the loader's first instruction on.
pub static DYNAMIC: LazyLock<Run> =
    LazyLock::new(|| Run::of(&build("flow.c", "dynamic", &["-Wl,-z,lazy"]), &[], Begin::AtExec));

/// From `main` on, with the mappings that perf finds when it attaches.
pub static ATTACHED: LazyLock<Run> =
    LazyLock::new(|| Run::of(&build("flow.c", "attached", &["-DMARKED"]), &[], Begin::AtMarker));

/// It loads and unloads `first.so`, and then `other.so`.
pub static PLUGINS: LazyLock<Run> = LazyLock::new(|| {
    let first = build("plugin.c", "first.so", &["-DWORK=first_work", "-DROUNDS=5"]);
    let other = build("plugin.c", "other.so", &["-DWORK=other_work", "-DROUNDS=9", "-O0"]);
    let arguments = [first.to_str().unwrap(), other.to_str().unwrap()];
    Run::of(&build("plugins.c", "plugins", &[]), &arguments, Begin::AtMarker)
});

pub static SIGNALS: LazyLock<Run> =
    LazyLock::new(|| Run::of(&build("signals.c", "signals", &[]), &[], Begin::AtMarker));

pub static THREADS: LazyLock<Run> =
    LazyLock::new(|| Run::of(&build("family.c", "threads", &["-Wl,-z,now"]), &[], Begin::AtMarker));

/// Each indirect branch is a call, and a return to another place than the call's.
pub static RETPOLINES: LazyLock<Run> = LazyLock::new(|| {
    let flags = ["-DMARKED", "-Wl,-z,now", "-mindirect-branch=thunk", "-fcf-protection=none"];
    Run::of(&build("flow.c", "retpolines", &flags), &[], Begin::AtMarker)
});

/// Both programs are at the same address.
pub static FAMILY: LazyLock<Run> = LazyLock::new(|| {
    let other = build("flow.c", "other", &["-static"]);
    Run::of(&build("family.c", "family", &["-no-pie"]), &[other.to_str().unwrap()], Begin::AtMarker)
});

pub fn dump(file: &[u8]) -> Outcome {
    let workspace = Workspace::new();
    fs::write(workspace.path("perf.data"), file).unwrap();
    workspace.sigprof(&["trace", "dump", "perf.data"])
}

/// Every event is right, and there is no warning.
#[track_caller]
pub fn assert_exact(run: &Run, options: Options) {
    let recording = run.record(&options);
    let outcome = dump(&recording.file()).success();
    eprint!("{}", outcome.stderr);
    assert_events(&parse_dump(&outcome.stdout), &recording.events());
    assert_eq!(outcome.stderr, "");
}
