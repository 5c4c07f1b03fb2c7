//! The records beside a trace say whose it is, and which code was where.

use super::runs::{ATTACHED, DYNAMIC, FAMILY, PLUGINS, STATIC, THREADS, assert_exact};
use super::truth::{Buffers, Options, Timing};
use std::collections::BTreeSet;

#[test]
fn mappings_from_before_the_trace() {
    assert_exact(&ATTACHED, Options::default());
}

#[test]
fn old_mmap_records() {
    assert_exact(&ATTACHED, Options { old_mmap: true, ..Options::default() });
}

#[test]
fn another_library_at_the_same_address() {
    let start_of = |name| PLUGINS.mappings().find(|mapping| mapping.path.ends_with(name)).unwrap().start;
    assert_eq!(start_of("first.so"), start_of("other.so"));
    for buffers in [Buffers::PerThread, Buffers::PerCpu] {
        assert_exact(&PLUGINS, Options { buffers, ..Options::default() });
    }
}

/// The time of the trace stands still between PSBs, so code runs "before" it is mapped.
#[test]
fn mappings_that_are_later_than_the_last_tsc() {
    assert_exact(&STATIC, Options { timing: Timing::Tsc, ..Options::default() });
    assert_exact(&DYNAMIC, Options { timing: Timing::Tsc, psb_bytes: 4096, ..Options::default() });
}

#[test]
fn mappings_without_times() {
    for timing in [Timing::None, Timing::Mtc] {
        assert_exact(&DYNAMIC, Options { timing, timed_records: false, ..Options::default() });
    }
}

/// `perf record --per-thread` gives its records no time, and the new program is where the old one was.
#[test]
fn an_exec_without_times() {
    assert_exact(&FAMILY, Options { timed_records: false, ..Options::default() });
}

#[test]
fn threads_forks_and_an_exec_per_thread() {
    assert_eq!(FAMILY.record(&Options::default()).streams.len(), 5);
    assert_exact(&FAMILY, Options::default());
    assert_exact(&FAMILY, Options { chunk_bytes: 300, ..Options::default() });
}

#[test]
fn threads_forks_and_an_exec_per_cpu() {
    let options = Options { buffers: Buffers::PerCpu, ..Options::default() };
    for stream in FAMILY.record(&options).streams {
        assert!(stream.events.iter().map(|event| event.tid).collect::<BTreeSet<_>>().len() > 2);
    }
    assert_exact(&FAMILY, options.clone());
    assert_exact(&FAMILY, Options { chunk_bytes: 300, timing: Timing::Cyc, ..options });
}

/// A thread's only TSC packet may be the one that is written just before its SWITCH record.
#[test]
fn switches_with_only_tsc_packets() {
    for buffers in [Buffers::PerCpu, Buffers::CpuWide] {
        assert_exact(&THREADS, Options { buffers, timing: Timing::Tsc, ..Options::default() });
    }
}

#[test]
fn switches_of_whole_cpus() {
    assert_exact(&FAMILY, Options { buffers: Buffers::CpuWide, chunk_bytes: 2000, ..Options::default() });
}
