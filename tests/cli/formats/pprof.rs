//! profile.proto from the library, from Go and for Go.

use super::*;
use crate::support::source;
use prost::encoding::{bytes, uint64};

pub fn nested(field: u32, parts: &[Vec<u8>]) -> Vec<u8> {
    let mut encoded = Vec::new();
    bytes::encode(field, &parts.concat(), &mut encoded);
    encoded
}

/// None is packed.
pub fn numbers(field: u32, fields: &[(u32, u64)]) -> Vec<u8> {
    let mut encoded = Vec::new();
    fields.iter().for_each(|(field, number)| uint64::encode(*field, number, &mut encoded));
    nested(field, &[encoded])
}

/// One sample type, `cpu` in `microseconds`. String 3 is the name.
pub fn header(name: &str) -> Vec<u8> {
    let strings = ["", "cpu", "microseconds", name].map(|text| nested(6, &[text.into()]));
    [numbers(1, &[(1, 1), (2, 2)]), strings.concat()].concat()
}

#[test]
fn ids_may_be_sparse_and_come_in_any_order() {
    let (workspace, big) = (Workspace::new(), u64::MAX - 1);
    let samples = [numbers(2, &[(1, big), (2, 7), (1, 9)]), numbers(2, &[(2, 1)])].concat();
    let code = [
        nested(4, &[vec![8, 9], numbers(4, &[(1, big)])]),
        numbers(4, &[(1, big), (3, 0x1234)]),
        numbers(5, &[(1, big), (2, 3)]),
    ];
    let file = [samples, code.concat(), header("a;b\nc")].concat();
    let stacks = "[no stack] 1000\na:b\\nc;0x1234 7000\n";
    assert_read(report_on(&workspace, &file), stacks, "");

    let with = |more| report_on(&workspace, [file.clone(), more].concat());
    assert_read(with(numbers(2, &[(1, 9), (2, -5_i64 as u64)])), stacks, "negative values");
    assert_refused(with(numbers(2, &[(1, 10), (2, 5)])), "a location that it does not have");
    assert_refused(with(numbers(4, &[(1, 9)])), "two locations with the id 9");
    assert_refused(with(numbers(5, &[(1, 2), (2, 99)])), "lacks string 99");
    assert_refused(with(numbers(2, &[(2, 1), (2, 1)])), "number of values");
}

#[test]
fn go_reads_ours_when_the_binary_is_gone() {
    let workspace = with_program(&[]);
    profile_program(&workspace, "raw.pb.gz");
    workspace.sigprof(&["convert", "raw.pb.gz", "-o", "named.pb.gz"]).success();
    fs::remove_file(workspace.path("recursive")).unwrap();

    let hot = value_of(&workspace.folded("named.pb.gz"), HOT_STACK);
    assert!(hot > 100_000_000);
    let top = workspace.run_go_pprof(&["-top", "-unit=ns", "named.pb.gz"]);
    assert_eq!((row(&top.stdout, "hot")[0], top.stderr.as_str()), (hot, ""));
    let raw = workspace.go_pprof(&["-raw", "named.pb.gz"]);
    for part in ["cpu/nanoseconds", "process:[recursive]", "tid:[", "recursive.c:13", "[FN][FL][LN][IN]"] {
        assert!(raw.contains(part), "no {part} in {raw}");
    }

    workspace.run_go_pprof(&["-proto", "-output=again.pb.gz", "named.pb.gz"]);
    assert_eq!(value_of(&workspace.folded("again.pb.gz"), HOT_STACK), hot);
}

#[test]
fn a_torn_or_damaged_file_of_the_library_gives_its_whole_records() {
    let workspace = with_program(&[]);
    profile_program(&workspace, "raw.pb.gz");
    let bytes = fs::read(workspace.path("raw.pb.gz")).unwrap();
    let whole = report_on(&workspace, &bytes).success().stdout;
    assert!(whole.contains(HOT_STACK));
    assert_read(report_on(&workspace, &bytes[..bytes.len() - 3]), &whole, "truncated");
    assert_read(report_on(&workspace, [&bytes[..], &bytes[..17]].concat()), &whole, "truncated");

    // The samples come in later members than this checksum.
    let mut damaged = bytes.clone();
    damaged[15 + usize::from(u16::from_le_bytes([bytes[11], bytes[12]]))] ^= 1;
    assert_read(report_on(&workspace, damaged), &whole, "checksum");

    fs::write(workspace.path("counts"), "main 1\n").unwrap();
    assert_refused(workspace.sigprof(&["report", "raw.pb.gz", "counts"]), "a folded file has no unit");
}

/// `cpu.pprof`, `heap.pprof` and `allocs.pprof`.
pub fn with_profiles_of_go() -> Workspace {
    let workspace = Workspace::new();
    let mut go = workspace.command("go");
    go.env("CGO_ENABLED", "0").arg("run").arg(source("tests/programs/formats/profiled.go"));
    workspace.run(&mut go).success();
    workspace
}

#[test]
fn we_read_what_the_go_runtime_writes() {
    let workspace = with_profiles_of_go();
    let top = workspace.go_pprof(&["-top", "-unit=ns", "cpu.pprof"]);
    assert_eq!(value_of(&workspace.folded("cpu.pprof"), ";main.spin"), row(&top, "main.spin")[0]);
    workspace.sigprof(&["convert", "cpu.pprof", "-o", "cpu.pb"]).success();
    assert!(workspace.go_pprof(&["-raw", "cpu.pb"]).contains("job:[spin]"));

    // They have the same values, and differ in their default sample type.
    assert_eq!(value_of(&workspace.folded("heap.pprof"), ";main.allocate") >> 20, 2);
    assert_eq!(value_of(&workspace.folded("allocs.pprof"), ";main.allocate") >> 20, 8);
    workspace.sigprof(&["convert", "heap.pprof", "-o", "heap.prof"]).success();
    assert_eq!(value_of(&workspace.folded("heap.prof"), ""), value_of(&workspace.folded("heap.pprof"), ""));
    assert!(workspace.sigprof(&["report", "heap.prof"]).success().stdout.contains("MB of inuse_space"));
}
