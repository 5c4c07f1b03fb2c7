//! Java frames for a thread that is asleep, in a profile of wall time.
//!
//! The wall sampler is no Java thread, so it asks the agent's. The buffer is the agent's while `REQUEST` holds a thread's id.

use super::{Jni, Machine, method_names, threads, virtual_threads};
use crate::base::format::MAX_DEPTH;
use crate::base::os::thread::{wait_while, wake};
use crate::sampler::events::{self, ActiveEvent};
use crate::sampler::runtime::Frames;
use crate::sampler::runtime::java::{Failure, Hotspot};
use crate::sampler::unwind::marker;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicI32, AtomicU64, AtomicUsize};

/// The agent's thread answers at once, unless the machine is at a safepoint.
const PATIENCE_NS: u64 = 5_000_000;

static REQUEST: AtomicI32 = AtomicI32::new(0);
static DEPTH: AtomicUsize = AtomicUsize::new(0);
static FRAMES: [AtomicU64; MAX_DEPTH + 1] = [const { AtomicU64::new(0) }; MAX_DEPTH + 1];

/// For the wall sampler. Adds the Java frames. False if it should try again later.
pub fn complete_sleeper(tid: i32, frames: &mut Frames) -> bool {
    let (is_ready, walk) = (Hotspot::get().is_some(), frames.walk);
    if walk.is_whole || !is_ready && walk.foreign.is_none() {
        return true;
    }
    let is_answered = is_ready && REQUEST.compare_exchange(0, tid, Release, Relaxed).is_ok() && {
        wake(&REQUEST);
        wait_while(&REQUEST, tid, PATIENCE_NS);
        REQUEST.load(Acquire) == 0
    };
    let depth = if is_answered { DEPTH.load(Relaxed) } else { 0 };
    if depth != 0 {
        let gap = walk.foreign.is_none().then(marker::cut_stack);
        let callers = FRAMES.iter().take(depth).map(|frame| frame.load(Relaxed));
        frames.continue_with(gap.into_iter().chain(callers), true);
    } else if walk.foreign.is_some() {
        let failure = match (is_ready, is_answered) {
            (false, _) => Failure::STARTING,
            (true, false) => Failure::AT_SAFEPOINT,
            (true, true) => Failure::NO_FRAMES,
        };
        frames.continue_with([failure.frame()].into_iter(), false);
    }
    is_answered
}

/// For the agent's thread. Waits for a request for at most this long.
pub fn serve(machine: &Machine, jni: Jni, ns: u64) {
    wait_while(&REQUEST, 0, ns);
    let tid = REQUEST.load(Acquire);
    if tid != 0 {
        let depth = events::wall().map_or(0, ActiveEvent::depth);
        let frames = jni.with_frame(|| {
            // A carrier's own stack leaves out the virtual thread that is blocked on it.
            let thread = threads::look_up(machine, jni, tid)?;
            let both = virtual_threads::mounted_on(machine, thread).into_iter().chain([thread]);
            Some(both.flat_map(|thread| method_names::frames_of(machine, jni, thread, depth + 1)).collect())
        });
        let frames: Vec<u64> = frames.unwrap_or_default();
        FRAMES.iter().zip(&frames).for_each(|(slot, &frame)| slot.store(frame, Relaxed));
        DEPTH.store(frames.len(), Relaxed);
        REQUEST.store(0, Release);
        wake(&REQUEST);
    }
}
