//! What language runtimes do outside the handler. The rest of the session knows them only by these functions.

pub mod code_ranges;
pub mod jvm;
pub mod python;

use crate::sampler::runtime::Frames;
use crate::sampler::runtime::jit::{jitdump, perf_map};

/// Joins those that the process has, if the calling thread can. Returns whether any is left to `join_later`.
pub fn join_now(wants_python: bool) -> bool {
    wants_python.then(python::join);
    jvm::join_now()
}

/// The same for an endpoint that has opened. One that joining would slow is left to the first request.
pub fn join_for_endpoint(wants_python: bool) -> bool {
    wants_python.then(python::join);
    jvm::join_now_or_postpone()
}

/// Call it before each request for samples. If it returns true, call `join_for_request` on a thread with the host's descriptors.
pub fn note_request() -> bool {
    jvm::note_request()
}

pub fn join_for_request() {
    jvm::join_postponed();
}

/// Waits for them in a thread of ours.
pub fn join_later() {
    jvm::join_later();
}

/// Call it before a profile's first sample, with all signals blocked.
pub fn begin_profile() {
    perf_map::begin();
    jitdump::begin();
}

/// For a profile that began with the program or with `fork`: what runtimes left on disk is another process's.
pub fn begin_process() {
    perf_map::disown();
}

/// Adds their frames to the stack of a sleeping thread. False if it should be tried again later.
pub fn add_sleepers_frames(tid: i32, frames: &mut Frames) -> bool {
    jvm::complete_sleeper(tid, frames)
}

/// Waits until the frames that have been sampled have their names.
pub fn symbolize() {
    jvm::settle();
}
