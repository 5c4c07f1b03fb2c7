//! Intel Processor Trace.

#[cfg(feature = "intel-pt")]
mod decoding;
mod record;
mod record_mock;
mod record_trigger;

#[cfg(not(feature = "intel-pt"))]
#[test]
fn a_build_without_the_decoder_says_how_to_get_it() {
    crate::support::skip("trace::decoding", "build with the feature `intel-pt`");
    let workspace = crate::support::Workspace::new();
    for arguments in [&["trace", "dump", "perf.data"][..], &["convert", "perf.data", "-o", "out.pftrace"]] {
        let outcome = workspace.sigprof(arguments);
        assert!(
            !outcome.status.success() && outcome.stderr.contains("--features intel-pt"),
            "{}",
            outcome.stderr
        );
    }
}
