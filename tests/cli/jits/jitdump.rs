//! `jit-PID.dump`, as a small JIT writes it.

use super::FILES;
use crate::common::{assert_seconds, seconds_in};
use crate::support::Workspace;
use proptest::prelude::RngExt;
use proptest::test_runner::{RngAlgorithm, TestRng};
use std::fs;

fn built() -> Workspace {
    let workspace = Workspace::new();
    workspace.compile("tests/programs/jit/dumped_code.c", "jit", &[]);
    workspace
}

/// Returns the dump's name.
fn run(workspace: &Workspace, file: &str) -> String {
    let mut command = workspace.preloaded(workspace.path("jit"), &format!("{file},freq=1000"));
    format!("jit-{}.dump", workspace.run(&mut command).success().stdout.trim())
}

#[track_caller]
fn assert_named(workspace: &Workspace, file: &str) {
    let mut stacks = workspace.folded(file);
    assert_eq!(seconds_in(&stacks, "0x2000"), 0.0, "{stacks:?}");
    stacks.retain(|(stack, _)| !stack.contains(" or "));
    for (inner, seconds) in [(";first", 0.2), (";second", 0.2), (";never", 0.0)] {
        assert_seconds(seconds_in(&stacks, inner), seconds);
    }
    assert!(seconds_in(&stacks, ";outer;") > 0.3, "{stacks:?}");
    let lines = workspace.sigprof(&["report", "--format", "lines", file]).success().stdout;
    assert!(lines.contains("query.sql:12"), "{lines}");
}

#[test]
fn code_that_is_moved_or_replaced_has_the_name_that_it_had_then() {
    let workspace = built();
    for file in FILES {
        run(&workspace, file);
        assert_named(&workspace, file);
    }
    workspace.sigprof(&["record", "--outside", "-o", "outside.pb.gz", "./jit"]).success();
    workspace.files("jit-").iter().for_each(|dump| fs::remove_file(workspace.path(dump)).unwrap());
    assert_named(&workspace, "outside.pb.gz");
}

#[test]
fn a_damaged_or_foreign_dump_gives_a_warning_and_no_names() {
    let workspace = built();
    let path = workspace.path(&run(&workspace, "out.pb.gz"));
    let report = |bytes: &[u8]| {
        fs::write(&path, bytes).unwrap();
        workspace.sigprof(&["report", "--format", "folded", "out.pb.gz"]).success()
    };
    let whole = fs::read(&path).unwrap();
    let changed = |at: usize, bytes: &[u8]| [&whole[..at], bytes, &whole[at + bytes.len()..]].concat();
    for (bytes, reason) in [
        (Vec::new(), "no header"),
        (changed(0, b"JiTD"), "not a jitdump"),
        (changed(4, &[9]), "version, 9,"),
        (changed(44, &[0; 4]), "damaged at byte 40"),
        (changed(80, &[0xff; 8]), "damaged at byte 40"),
    ] {
        let outcome = report(&bytes);
        assert!(outcome.stderr.contains(reason), "{reason}: {}", outcome.stderr);
        assert!(!outcome.stdout.contains("outer"), "{}", outcome.stdout);
    }
    let cut = report(&whole[..whole.len() - 1]);
    assert!(cut.stdout.contains(";outer;second") && !cut.stderr.contains("jit-"), "{}", cut.stderr);
    // A later process with the same id has later times.
    let later = report(&changed(48, &(u64::MAX / 2).to_ne_bytes()));
    assert!(later.stdout.contains(";second") && !later.stdout.contains("outer"), "{}", later.stdout);

    // V8 marks the header, and gives its lines 64 bytes late.
    let entries =
        whole.windows(9).position(|bytes| bytes == b"query.sql").map(|at| [at - 16, at + 10]).unwrap();
    let mut as_v8 = changed(16, &0xdead_beef_u32.to_ne_bytes());
    for has_lines in [false, true] {
        fs::write(&path, &as_v8).unwrap();
        let lines = workspace.sigprof(&["report", "--format", "lines", "out.pb.gz"]).success().stdout;
        assert_eq!((lines.contains("query.sql:12"), lines.contains("query.sql")), (has_lines, has_lines));
        entries.iter().for_each(|&at| as_v8[at] += 64);
    }

    let mut random = TestRng::from_seed(RngAlgorithm::ChaCha, &[7; 32]);
    for _ in 0..10 {
        let mut bytes = whole.clone();
        (0..4).for_each(|_| bytes[random.random_range(40..whole.len())] = random.random());
        report(&bytes);
    }
    fs::remove_file(&path).unwrap();
    workspace.run(workspace.command("mkfifo").arg(&path)).success();
    assert!(workspace.sigprof(&["report", "out.pb.gz"]).success().stderr.contains("not a regular file"));
}
