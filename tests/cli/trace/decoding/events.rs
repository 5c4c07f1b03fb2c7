//! `sigprof trace dump` prints exactly what ran, however it was traced and stored.

use super::runs::{ATTACHED, DYNAMIC, RETPOLINES, SIGNALS, STATIC, assert_exact};
use super::truth::{Event, Options, Timing, assert_events, parse_dump};
use crate::common::SIGPROF;
use crate::support::Workspace;
use std::fs;

fn has(events: &[Event], kind: &str, name: &str) -> bool {
    events.iter().any(|event| {
        event.kind == kind && event.place.symbol.names.iter().any(|other| other.starts_with(name))
    })
}

#[test]
fn static_program() {
    let events = STATIC.record(&Options::default()).events();
    for (kind, name) in
        [("jump", "leaf"), ("jump", "has_cold_part.cold"), ("jump", "odd_end"), ("syscall", "getppid")]
    {
        assert!(has(&events, kind, name), "the program has no {kind} to {name}");
    }
    assert_exact(&STATIC, Options::default());
}

#[test]
fn dynamic_program_with_lazy_binding_and_the_vdso() {
    let events = DYNAMIC.record(&Options::default()).events();
    let vdso = DYNAMIC.mappings().find(|mapping| mapping.path == "[vdso]").unwrap();
    assert!(has(&events, "call", "qsort@plt") && has(&events, "jump", "dynamic+0x"));
    assert!(events.iter().any(|event| vdso.place(event.place.address).is_some()));
    assert_exact(&DYNAMIC, Options::default());
}

#[test]
fn signals() {
    assert!(has(&SIGNALS.record(&Options::default()).events(), "end", "touch"));
    assert_exact(&SIGNALS, Options::default());
}

#[test]
fn times_without_timing_packets() {
    assert_exact(&STATIC, Options { timing: Timing::None, timed_records: false, ..Options::default() });
}

#[test]
fn times_from_tsc_packets() {
    assert_exact(&ATTACHED, Options { timing: Timing::Tsc, ..Options::default() });
}

#[test]
fn times_from_cyc_packets() {
    assert_exact(&STATIC, Options { timing: Timing::Cyc, ..Options::default() });
}

#[test]
fn times_whose_high_bits_are_not_in_the_packets() {
    assert_exact(&STATIC, Options { first_tsc: 0x0345_6789_abcd_ef01, ..Options::default() });
}

#[test]
fn times_across_the_wrap_of_tsc_packets() {
    assert_exact(&STATIC, Options { first_tsc: (3 << 56) - 30_000, ..Options::default() });
}

#[test]
fn uncompressed_returns() {
    assert_exact(&STATIC, Options { compresses_returns: false, ..Options::default() });
}

/// The processor forgets a call at every return, compressed or not.
#[test]
fn compressed_returns_after_a_retpoline() {
    assert_exact(&RETPOLINES, Options::default());
}

#[test]
fn long_tnt_packets_and_a_full_return_stack() {
    let calm = Options { psb_bytes: 1 << 20, interrupt_steps: usize::MAX, ..Options::default() };
    assert_exact(&STATIC, Options { long_tnt: true, ..calm });
}

#[test]
fn deferred_tip_packets() {
    let options = Options { defers_tips: true, ..Options::default() };
    assert!(DYNAMIC.record(&options).file() != DYNAMIC.record(&Options::default()).file());
    assert_exact(&DYNAMIC, options.clone());
    assert_exact(&DYNAMIC, Options { long_tnt: true, ..options });
}

#[test]
fn dense_psbs_and_interrupts() {
    assert_exact(&STATIC, Options { psb_bytes: 48, interrupt_steps: 13, ..Options::default() });
}

#[test]
fn many_chunks() {
    let options = Options { chunk_bytes: 101, ..Options::default() };
    assert!(DYNAMIC.record(&options).streams[0].stored.len() > 50);
    assert_exact(&DYNAMIC, options);
}

#[test]
fn long_traces() {
    for (timing, rounds, psb_bytes, chunk_bytes) in [
        (Timing::Mtc, 700, 4096, usize::MAX),
        (Timing::Cyc, 300, 200, 50_001),
        (Timing::Cyc, 450, 100_000, 30_001),
    ] {
        let options = Options { timing, rounds, psb_bytes, chunk_bytes, ..Options::default() };
        assert!(STATIC.record(&options).streams[0].bytes.len() > 200_000);
        assert_exact(&STATIC, options);
    }
}

#[test]
fn pipes_gzip_and_stdin() {
    let (workspace, recording) =
        (Workspace::new(), STATIC.record(&Options { chunk_bytes: 700, ..Options::default() }));
    for bytes in [recording.pipe(), recording.file()] {
        fs::write(workspace.path("data"), bytes).unwrap();
        for script in [
            r#""$0" trace dump data"#,
            r#"cat data | "$0" trace dump -"#,
            r#"gzip -kf data && "$0" trace dump data.gz"#,
        ] {
            let outcome = workspace.run(workspace.command("sh").args(["-c", script, SIGPROF])).success();
            assert_eq!(outcome.stderr, "", "{script}");
            assert_events(&parse_dump(&outcome.stdout), &recording.events());
        }
    }
}

#[test]
fn memory_does_not_grow_with_the_trace() {
    let workspace = Workspace::new();
    let peak_memory = workspace.compile("tests/programs/trace/peak_memory.c", "peak_memory", &[]);
    // These make the most bytes of the fewest instructions.
    let dense = Options {
        timing: Timing::Cyc,
        compresses_returns: false,
        chunk_bytes: 1 << 16,
        ..Options::default()
    };
    let [(short_file_kb, short_kb), (long_file_kb, long_kb)] = [150, 3000].map(|rounds| {
        let file = STATIC.record(&Options { rounds, ..dense.clone() }).file();
        fs::write(workspace.path("perf.data"), &file).unwrap();
        let outcome =
            workspace.run(workspace.command(&peak_memory).args([SIGPROF, "trace", "dump", "perf.data"]));
        assert_eq!(outcome.stderr, "");
        (file.len() / 1024, outcome.success().stdout.parse::<usize>().unwrap())
    });
    assert!(
        long_kb < short_kb + (long_file_kb - short_file_kb) / 2,
        "{short_kb} KB for a file of {short_file_kb} KB, and {long_kb} KB for one of {long_file_kb} KB"
    );
}
