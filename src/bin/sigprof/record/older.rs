//! Keeps a recording that came to nothing from replacing an older profile.

use super::child::Child;
use crate::aggregate::hook_types::PEAK;
use crate::profile::{Metric, Profile};
use crate::terminal::say;
use std::path::Path;
use std::time::Duration;

/// An interpreter behind a wrapper script can take over 100 ms to find that its input is missing.
const TIME_TO_FAIL: Duration = Duration::from_millis(200);
/// In a longer run, little time can be all that there was to find, as in an idle server.
const SHORT_RUN: Duration = Duration::from_secs(1);
const NEGLIGIBLE_TIME: Duration = Duration::from_millis(20);
const NEGLIGIBLE_BYTES: u64 = 4_000_000;

/// Whether there is an older file. If so, it says that this is left, and why.
pub fn leave(output: &Path, reason: &str) -> bool {
    let exists = output.metadata().is_ok_and(|status| status.is_file() && status.len() != 0);
    if exists {
        say(format_args!("{reason}, so the older {} is left as it is", output.display()));
    }
    exists
}

/// The same, if the command has failed with next to nothing recorded.
pub fn leave_after_failure(output: &Path, profile: &Profile, child: &mut Child) -> bool {
    let is_short =
        Duration::from_nanos(profile.duration_ns) < SHORT_RUN && time_of(profile, child) < TIME_TO_FAIL;
    child.has_failed()
        && (is_short || is_negligible(profile, child))
        && leave(output, "the command failed with next to nothing recorded")
}

/// Whether nobody would miss it.
pub fn is_negligible(profile: &Profile, child: &Child) -> bool {
    // A program can fill the memory, and be killed for that, in very little time.
    let peak = profile.types.indices_of(&PEAK)[1].and_then(|index| profile.samples.totals().get(index));
    let has_little_heap = peak.is_none_or(|&bytes| bytes < NEGLIGIBLE_BYTES);
    profile.is_empty() || time_of(profile, child) < NEGLIGIBLE_TIME && has_little_heap
}

fn time_of(profile: &Profile, child: &Child) -> Duration {
    let totals = profile.types.list.iter().zip(profile.samples.totals());
    let times = totals.filter(|(metric, _)| metric.unit == Metric::cpu().unit).map(|(_, &total)| total);
    Duration::from_nanos(times.max().unwrap_or_else(|| child.cpu_ns()))
}
