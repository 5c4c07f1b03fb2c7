//! The text dumps of gperftools and jemalloc.

use super::*;
use std::fs;

const MIB: u64 = 1 << 20;
const PROGRAM: &str = "tests/programs/hooked/hoard.cpp";

/// Runs `hoard` over an allocator.
fn with_dumps(library: &str, variable: &str, value: &str) -> Workspace {
    let workspace = Workspace::new();
    workspace.compile(PROGRAM, "hoard", &[]);
    workspace.run(workspace.command("./hoard").env("LD_PRELOAD", library).env(variable, value)).success();
    workspace
}

/// `crumbs` has about 500 samples. tcmalloc skips some of the large blocks of `hoard`, so those are only looked for.
#[track_caller]
fn assert_estimates(workspace: &Workspace, file: &str) {
    for (event, truth) in [("inuse_space", 16 * MIB), ("inuse_objects", 1 << 18)] {
        let estimate = own_value(workspace, &format!("--event {event} {file}"), "crumbs");
        assert!(estimate.abs_diff(truth) < truth / 3, "{estimate} of {event}, not {truth}");
    }
    assert!((MIB..21 * MIB).contains(&own_value(workspace, file, "hoard")));
}

#[test]
fn the_heap_profiler_of_gperftools_is_exact() {
    let workspace = with_dumps("libtcmalloc.so.4", "HEAPPROFILE", "tc");
    let value = |flags: &str, function| own_value(&workspace, &format!("{flags}tc.0001.heap"), function);
    assert_eq!([value("", "hoard"), value("", "churn")], [20 * MIB, 0]);
    assert_eq!(
        [value("--event alloc_space ", "churn"), value("--event inuse_objects ", "hoard")],
        [30 * MIB, 20]
    );

    let (dump, clean) =
        (fs::read_to_string(workspace.path("tc.0001.heap")), run(&workspace, "report tc.0001.heap"));
    fs::write(workspace.path("saved"), format!("\u{feff}{}", dump.unwrap().replace('\n', "\r\n"))).unwrap();
    let Outcome { stdout, stderr, .. } = attempt(&workspace, "report saved").success();
    assert_eq!((stdout, &*stderr), (clean, ""));

    run(&workspace, "convert tc.0001.heap -o out.pb.gz");
    assert_has(&workspace.go_pprof(&["-top", "-unit=MB", "out.pb.gz"]), &["Type: inuse_space", "\n 20MB "]);
}

#[test]
fn the_samples_and_the_growth_of_tcmalloc_are_read() {
    let workspace = with_dumps("libtcmalloc.so.4", "TCMALLOC_SAMPLE_PARAMETER", "32768");
    assert_estimates(&workspace, "sample.heap");
    assert!(own_value(&workspace, "growth.heap", "hoard") >= 10 * MIB);
    assert_refused(
        &workspace,
        "report --event alloc_space sample.heap",
        "measures inuse_space, inuse_objects",
    );

    let workspace = with_dumps("libtcmalloc.so.4", "TCMALLOC_SAMPLE_PARAMETER", "0");
    assert_refused(&workspace, "report sample.heap", "set TCMALLOC_SAMPLE_PARAMETER");
}

#[test]
fn the_samples_of_jemalloc_are_scaled() {
    for accumulates in [false, true] {
        let settings =
            format!("prof:true,prof_final:true,lg_prof_sample:15,prof_prefix:je,prof_accum:{accumulates}");
        let workspace = with_dumps("libjemalloc.so.2", "MALLOC_CONF", &settings);
        let file = &workspace.files("je.")[0];
        assert_estimates(&workspace, file);
        let allocated = format!("--event alloc_space {file}");
        match accumulates {
            true => assert_eq!(own_value(&workspace, &allocated, "churn") / MIB, 30),
            false => {
                assert_refused(&workspace, &format!("report {allocated}"), "it has no event alloc_space")
            }
        }
    }
}

#[test]
fn an_allocator_inside_the_program_is_known_by_its_names() {
    let workspace = Workspace::new();
    workspace.compile(PROGRAM, "hoard", &["-l:libtcmalloc.a", "-lunwind"]);
    workspace.run(workspace.command("./hoard").env("TCMALLOC_SAMPLE_PARAMETER", "32768")).success();
    assert_estimates(&workspace, "sample.heap");
}

#[test]
fn a_bad_dump_is_explained() {
    const HEADER: &str = "heap profile: 1: 8 [1: 8] @ heapprofile\n";
    let workspace = Workspace::new();
    let deep = format!("{HEADER}1: 8 [1: 8] @{}\n", " 1".repeat(1_000_001));
    for (text, cause) in [
        ("heap profile: 1: 8", "cut off within its header"),
        ("heap profile: many\n", "header of its heap dump is damaged"),
        ("heap_v2/x\n", "header of its heap dump is damaged"),
        ("heap profile: 1: 8 [1: 8] @ other\n", "unknown kind \"other\""),
        ("heap profile: 1: 8 [1: 8] @ heap/1048576\n", "without debug=1"),
        (&format!("{HEADER}1: -8 [1: 8] @ 0x10\n"), "line 2 of its heap dump: it is of no known form"),
        ("heap_v2/1\n  t*: 1: 8 [0: 0]\n@ 0xzz\n", "line 3 of its heap dump: an address is not a number"),
        (&format!("{HEADER}1: {} [1: 8] @ 0x10\n", u64::MAX), "more than 2^63"),
        (&deep, "over the limit of 1000000 frames"),
    ] {
        fs::write(workspace.path("bad"), text).unwrap();
        assert_refused(&workspace, "report bad", cause);
    }
    fs::write(workspace.path("cut"), format!("{HEADER}1: 8 [1: 8] @ 0x11\n1: 8 [1: 8] @ 0x2")).unwrap();
    let Outcome { stdout, stderr, .. } = attempt(&workspace, "report --format folded cut").success();
    assert!(stdout == "0x10 8\n" && stderr.contains("truncated"), "{stdout}{stderr}");
}
