//! The packets that we find in a trace from real hardware, beside those that `perf script -D` lists.

use crate::formats::traces;
use crate::skip::{NO_TEST_DATA, skip};
use crate::trace::{Segments, packet_kinds};
use std::process::Command;

const KINDS: [&str; 6] = ["TNT", "TIP", "MTC", "PSB", "FUP", "TSC"];

fn hex(text: &str) -> u64 {
    u64::from_str_radix(text.trim_start_matches("0x"), 16).unwrap()
}

#[test]
fn a_recorded_trace_has_the_packets_that_perf_lists() {
    let Ok(folder) = std::env::var("SIGPROF_TEST_DATA") else {
        return skip("a_recorded_trace_has_the_packets_that_perf_lists", NO_TEST_DATA);
    };
    let (path, home) = (format!("{folder}/perf.data.intel_pt-4.14"), tempfile::tempdir().unwrap());
    let mut perf = Command::new("perf");
    let listing = perf.args(["script", "-f", "-D", "-i", &path]).env("HOME", home.path()).output().unwrap();
    // For each AUXTRACE record: its CPU, its size, its reference and its packets.
    let mut theirs = Vec::new();
    for line in String::from_utf8_lossy(&listing.stdout).lines() {
        let words: Vec<&str> = line.split_whitespace().collect();
        let after = |name: &str| words[words.iter().position(|&word| word == name).unwrap() + 1];
        if words.contains(&"PERF_RECORD_AUXTRACE") {
            theirs.push((after("cpu:").parse().ok(), hex(after("size:")), hex(after("ref:")), Vec::new()));
        } else if let Some(kind) =
            KINDS.into_iter().find(|kind| line.starts_with(".  ") && words.contains(kind))
            && let Some((.., packets)) = theirs.last_mut()
        {
            packets.push((kind, if kind == "TSC" { hex(after(kind)) } else { 0 }));
        }
    }

    let (recording, warnings) = traces::index(&std::fs::File::open(&path).unwrap()).unwrap();
    assert_eq!(warnings, [""; 0]);
    let ours: Vec<_> = (recording.buffers.iter())
        .map(|buffer| {
            let mut segments = Segments::new(&recording.file, &buffer.pieces);
            let packets =
                std::iter::from_fn(|| segments.next().unwrap()).flat_map(|it| packet_kinds(it.bytes));
            let size = buffer.pieces.iter().map(|piece| piece.bytes.end - piece.bytes.start).sum();
            (buffer.cpu, size, buffer.pieces[0].reference, packets.collect::<Vec<_>>())
        })
        .collect();
    assert!(ours == theirs);
    let count =
        |kind| ours.iter().flat_map(|(.., packets)| packets).filter(|packet| packet.0 == kind).count();
    assert_eq!(["TNT", "TIP", "MTC", "TSC", "PSB"].map(count), [69_516, 12_039, 2_802, 24, 10]);
}
