//! Recordings made up record by record.

use super::damage::{edited, edits};
use super::{input, read_whole, seeded, stacks, written};
use crate::perf::record::{context, kind};
use proptest::prelude::*;

const USER: u64 = 2;
const EXEC: u64 = 1 << 13;

fn bytes(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

fn record(kind: u32, misc: u64, body: &[u64]) -> Vec<u64> {
    [&[u64::from(kind) | misc << 32 | (8 + size_of_val(body) as u64) << 48], body].concat()
}

fn word(text: &str) -> u64 {
    text.bytes().rev().fold(0, |word, byte| word << 8 | u64::from(byte))
}

fn task(pid: u64) -> u64 {
    pid | pid << 32
}

fn mmap(time: u64, pid: u64, start: u64, length: u64, path: &str) -> Vec<u64> {
    record(kind::MMAP, USER, &[task(pid), start, length, 0, word(path), task(pid), time])
}

fn sample(time: u64, pid: u64, ip: u64, caller: u64) -> Vec<u64> {
    record(kind::SAMPLE, USER, &[ip, task(pid), time, 3, context::USER, ip, caller])
}

/// In the forms for a file and for a pipe. Two rings hold its records, so they are out of order.
fn recordings() -> [Vec<u8>; 2] {
    // cpu-clock every 10 ns, with IP, TID, TIME and CALLCHAIN, and `sample_id_all`.
    let attributes = [1 | 64 << 32, 0, 10, 0x27, 0, 1 << 18, 0, 0];
    let records = [
        sample(2, 1, 0x1500, 0x1901),
        sample(5, 1, 0x1500, 0x1901),
        sample(6, 2, 0x1500, 0x1901),
        sample(8, 2, 0x1500, 0x1901),
        record(68, 0, &[]),
        mmap(1, 1, 0x1000, 0x1000, "/old"),
        record(kind::FORK, 0, &[2 | 1 << 32, 2 | 1 << 32, 3, task(1), 3]),
        mmap(4, 1, 0x1400, 0x200, "/new"),
        record(kind::COMM, EXEC, &[task(2), word("next"), task(2), 7]),
        record(68, 0, &[]),
        mmap(9, 1, 0x1500, 0x10, "//anon"),
        sample(10, 1, 0x1500, 0x1511),
        record(kind::LOST, 0, &[0, 3, task(1), 11]),
    ]
    .concat();
    let (magic, size) = (word("PERFILE2"), size_of_val(&records[..]) as u64);
    let header = [magic, 104, 80, 104, 80, 184, size, 0, 0, 0, 0, 0, 0];
    let file = [&header[..], &attributes, &[0, 0], &records].concat();
    [bytes(&file), bytes(&[&[magic, 16][..], &record(64, 0, &attributes), &records].concat())]
}

#[test]
fn each_sample_sees_the_address_space_of_its_moment() {
    for recording in recordings() {
        let stacks = stacks(&read_whole(&recording));
        let stacks: Vec<String> =
            stacks.iter().map(|(stack, value)| format!("{} {value}", stack.join(" "))).collect();
        let expected = [
            "0x1500 0x1900 10",
            "0x1500 new+0x110 10",
            "new+0x100 old+0x900 10",
            "old+0x500 old+0x900 20",
            "profiler_lost_samples 30",
        ];
        assert_eq!(stacks, expected);
    }
}

#[test]
fn a_cut_file_gives_a_warning_or_an_error() {
    let [file, _] = recordings();
    for length in 0..file.len() {
        match input::parse(&file[..length]) {
            Ok((_, warnings)) => assert!(warnings[0].contains("truncated"), "{length}: {warnings:?}"),
            Err(error) => assert!(length < 184, "{length}: {error:#}"),
        }
    }
}

#[test]
fn compressed_records_are_refused_with_a_remedy() {
    let [_, pipe] = recordings();
    let error = input::parse(&[pipe, bytes(&record(81, 0, &[0]))].concat()[..]).unwrap_err();
    assert!(error.to_string().contains("without -z"), "{error}");
}

proptest! {
    #![proptest_config(seeded(1000))]

    #[test]
    fn a_changed_file_is_refused_or_can_be_written_again(edits in edits(), at: prop::sample::Index, byte: u8) {
        let [file, pipe] = recordings();
        let pgdata = written(&read_whole(&file), ".pgdata").unwrap();
        for original in [file, pipe, pgdata] {
            let mut overwritten = original.clone();
            *at.get_mut(&mut overwritten) = byte;
            for bytes in [edited(&original, &edits), overwritten] {
                let Ok((after, _)) = input::parse(&bytes[..]) else { continue };
                prop_assert_eq!(read_whole(&written(&after, ".pb").unwrap()).samples.len(), after.samples.len());
            }
        }
    }
}
