//! Decides which thread writes a recorder's file, when a handler has something to save.

use super::Recorder;
use crate::base::os::clock::Clock;
use crate::base::os::{descriptors, gate, process};
use crate::sampler::helper_thread::{self, Job, Start};
use crate::sampler::output::ProfileFile;

/// After a write that took this long, the disk counts as one that may hang.
const SLOW_NS: u64 = 200_000_000;

/// Does the job by calling `work`, or leaves it to the helper thread. False if something is busy, or `work` says so.
/// Call it with all signals blocked.
pub fn write(
    recorder: &'static Recorder,
    job: fn(usize) -> Job,
    work: impl FnOnce(&mut ProfileFile) -> bool,
) -> bool {
    let Some(mut output) = recorder.file.try_lock() else { return false };
    if output.destination.suits_another_thread() && helper_thread::is_safer(output.destination.may_hang) {
        match helper_thread::start(job(core::ptr::from_ref(recorder).expose_provenance())) {
            Start::Failed => {}
            start => return start == Start::Started,
        }
    }
    // The host's calls need not wait for a thread that has descriptors of its own.
    let pass = (!descriptors::are_private()).then(|| gate::DESCRIPTORS.pass());
    if matches!(pass, Some(None)) {
        return false;
    }
    let began_ns = Clock::MONOTONIC.now_ns();
    let is_done = work(&mut output);
    output.destination.rest();
    if Clock::MONOTONIC.now_ns().saturating_sub(began_ns) > SLOW_NS && !process::is_sandboxed() {
        output.destination.may_hang = true;
    }
    is_done
}
