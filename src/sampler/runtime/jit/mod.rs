//! Code that was generated at run time, and so is in no module.
//!
//! A range that the host has named becomes a named frame at once. Other code keeps its address, and the
//! trace gets a stamp that says how much of the perf map had been written, or for a jitdump what time it was.

pub mod jitdump;
pub mod perf_map;
pub mod ranges;

use super::{Frames, Runtime};
use crate::sampler::names::NameId;
use crate::sampler::unwind::marker;

pub use ranges::name_frames;

pub struct Jit;

impl Runtime for Jit {
    type Scratch = ();

    #[inline]
    fn name_frames(frames: &mut Frames) {
        name_frames(frames.as_mut_slice());
        if frames.walk.has_generated_code || frames.walk.has_guesses {
            annotate_guesses(frames);
        }
    }
}

/// Whether a JIT has told profilers of the code at `address`, and so may be taken to keep frame pointers.
pub fn is_declared(address: u64) -> bool {
    has_listing() || ranges::contains(address)
}

fn has_listing() -> bool {
    perf_map::is_in_use() || jitdump::is_in_use()
}

#[cold]
fn annotate_guesses(frames: &mut Frames) {
    let stamp = frames.walk.has_generated_code.then(|| perf_map::stamp().or_else(jitdump::stamp)).flatten();
    let is_declared =
        has_listing() || frames.as_mut_slice().iter().any(|&frame| NameId::of_frame(frame).is_some());
    // Its frame pointers led to the root. The marker would follow whichever of the JIT's functions is
    // innermost, and part that from its caller.
    if is_declared && frames.walk.is_whole && !frames.walk.has_scanned {
        frames.retain(|frame| frame != marker::guessed_callers());
    }
    stamp.into_iter().for_each(|stamp| frames.append_word(stamp));
}
