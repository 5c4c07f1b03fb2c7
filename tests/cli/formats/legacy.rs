//! The legacy format from any writer, and for both pprofs.

use super::*;
use crate::support::skip;
use std::path::Path;

const WORDS: [u64; 17] = [0, 3, 0, 10_000, 0, 2, 2, 0x1010, 0x3021, 0, 1, 0x9999, 5, 1, 0x5000, 0, 1];
const MAPS: &str = "build=/no where\n\
    00001000-00002000 r-xp 00004000 08:01 12      $build/lib one.so\n\
    00002000-00003000 rw-p 00005000 08:01 12      $build/lib one.so\n\
    # 00003000-00004000 /no where/app (@0) 00ff\n\
    00003000-00004000 r-xp 00000000 08:01 13 /no where/app\n";
const STACKS: &str = "0x5000 50000000\napp+0x20;lib one.so+0x4010 20000000\n";

fn file_of(encode: fn(u64) -> Vec<u8>) -> Vec<u8> {
    WORDS.into_iter().chain([0]).flat_map(encode).chain(MAPS.bytes()).collect()
}

#[test]
fn words_may_have_either_size_and_order() {
    let workspace = Workspace::new();
    let encodings: [fn(u64) -> Vec<u8>; 4] = [
        |word| word.to_le_bytes().into(),
        |word| word.to_be_bytes().into(),
        |word| (word as u32).to_le_bytes().into(),
        |word| (word as u32).to_be_bytes().into(),
    ];
    for bytes in encodings.map(file_of).into_iter().flat_map(|bytes| [gzip(&bytes), bytes]) {
        assert_read(report_on(&workspace, bytes), STACKS, "/no where/lib one.so");
    }
    workspace.sigprof(&["convert", "input", "-o", "out.pb"]).success();
    let raw = workspace.go_pprof(&["-raw", "out.pb"]);
    assert!(raw.contains("1: 0x3000/0x4000/0x0 /no where/app 00ff"), "{raw}");

    let torn = &file_of(encodings[0])[..14 * 8 + 3];
    assert_read(report_on(&workspace, torn), "0x3020;0x1010 20000000\n", "truncated");
}

#[test]
fn we_read_what_gperftools_writes() {
    let workspace = with_program(&["-Wl,--no-as-needed", "-lprofiler"]);
    workspace.run(workspace.command("./recursive").env("CPUPROFILE", "theirs")).success();
    let stacks = workspace.folded("theirs");
    assert!(value_of(&stacks, HOT_STACK) > value_of(&stacks, "") / 2, "{stacks:?}");

    // It has deleted the callers that all records share, which may be all of them.
    let mut shell = workspace.command("sh");
    workspace.run(shell.args(["-c", "google-pprof --raw recursive theirs >symbolized"])).success();
    let outcome = workspace.sigprof(&["report", "--format", "folded", "symbolized"]).success();
    assert!(
        outcome.stdout.split([';', ' ', '\n']).any(|name| name == "hot") && outcome.stderr.is_empty(),
        "{}",
        outcome.stderr
    );
    // Its period is always 1, which says nothing about time.
    let samples = value_of(&stacks, "") / 10_000_000;
    let report = workspace.sigprof(&["report", "symbolized"]).success().stdout;
    assert!(report.starts_with(&format!("Total: {samples} samples")), "{report}");
}

#[test]
fn both_pprofs_keep_every_frame_of_merged_processes() {
    let workspace = with_program(&["-no-pie"]);
    profile_program(&workspace, "first.prof");
    // Another program, with other functions at the same addresses.
    let flags = ["-no-pie", "-Dhot=warm", "-Ddescend=climb"];
    workspace.compile("tests/programs/formats/recursive.c", "other", &flags);
    workspace.run(&mut workspace.preloaded("./other", "second.pb.gz,freq=1000")).success();
    workspace.sigprof(&["convert", "first.prof", "second.pb.gz", "-o", "both.prof"]).success();

    let hot = value_of(&workspace.folded("first.prof"), HOT_STACK);
    let warm = value_of(&workspace.folded("second.pb.gz"), "climb;warm");
    assert!(hot > 0 && warm > 0);
    let both = workspace.folded("both.prof");
    assert_eq!([value_of(&both, HOT_STACK), value_of(&both, "climb;warm")], [hot, warm]);
    let top = workspace.go_pprof(&["-top", "-unit=ns", "both.prof"]);
    assert_eq!([row(&top, "hot")[0], row(&top, "warm")[0]], [hot, warm]);

    // Here all records have the same caller.
    workspace.sigprof(&["convert", "first.prof", "--focus", "^hot$", "-o", "one.prof"]).success();
    let traces = workspace.go_pprof(&["-traces", "one.prof"]);
    let depths = traces.split("-+-").map(|trace| trace.matches(" descend\n").count());
    assert_eq!(depths.max(), Some(3), "{traces}");
    let perl =
        workspace.run(workspace.command("google-pprof").args(["--text", "recursive", "one.prof"])).success();
    assert!(!perl.stderr.contains("Removing"), "{}", perl.stderr);
    assert_eq!(row(&perl.stdout, "descend")[1], row(&perl.stdout, "hot")[0]);
}

#[test]
fn names_alone_take_the_symbolized_form() {
    let (workspace, stacks) = (Workspace::new(), "main;run;a 3\nmain;run;b 4\n");
    report_on(&workspace, stacks).success();
    let outcome = workspace.sigprof(&["convert", "input", "-o", "out.prof"]);
    assert_read(outcome, "", "only google-pprof");
    let table =
        workspace.run(workspace.command("google-pprof").args(["--text", "out.prof"])).success().stdout;
    assert_eq!([row(&table, "run"), row(&table, "b")], [[0, 7], [4, 4]]);
    assert_read(workspace.sigprof(&["report", "--format", "folded", "out.prof"]), stacks, "");
}

#[test]
fn recorded_files_have_their_known_samples() {
    let Some(folder) = std::env::var_os("SIGPROF_TEST_DATA") else {
        return skip("recorded_files_have_their_known_samples", skip::NO_TEST_DATA);
    };
    let workspace = Workspace::new();
    // The first has a signal frame in each stack. The second has none, though all share their callers.
    for (name, samples, ending) in [
        ("cppbench.cpu", 712, "cppbench_server_main+0x2e14b;cppbench_server_main+0x2ef04"),
        ("go.crc32.cpu", 211, "0x4317eb;0x430cc3;0x430c4b;0x430b93"),
    ] {
        let stacks = workspace.folded(Path::new(&folder).join(name).to_str().unwrap());
        assert_eq!(value_of(&stacks, ""), samples * 10_000_000);
        assert_ne!(value_of(&stacks, ending), 0, "{stacks:?}");
    }
}
