//! Code that was generated at run time, and so is in no module.
//!
//! A range that the host has named becomes a named frame at once. Other code keeps its address, and the
//! trace gets a stamp that says how much of the perf map had been written.

pub mod perf_map;
pub mod ranges;

use super::names::NameId;
use super::unwind::{Walk, marker};

pub use ranges::name_frames;

/// How many words `annotate` may add.
pub const EXTRA_WORDS: usize = 1;

/// Adds what is known of generated code to the frames that `walk` left in `words`. Returns their new depth.
#[inline]
pub fn annotate(words: &mut [u64], walk: &Walk) -> usize {
    name_frames(words.get_mut(..walk.depth).unwrap_or_default());
    let is_plain = !walk.has_generated_code && !walk.has_guesses;
    if is_plain { walk.depth } else { annotate_guesses(words, walk).unwrap_or(walk.depth) }
}

/// Whether a JIT has told profilers of the code at `address`, and so may be taken to keep frame pointers.
pub fn is_declared(address: u64) -> bool {
    perf_map::is_in_use() || ranges::contains(address)
}

#[cold]
fn annotate_guesses(words: &mut [u64], walk: &Walk) -> Option<usize> {
    let (frames, stamp) =
        (words.get_mut(..walk.depth)?, walk.has_generated_code.then(perf_map::stamp).flatten());
    let is_declared = perf_map::is_in_use() || frames.iter().any(|&frame| NameId::of_frame(frame).is_some());
    // Its frame pointers led to the root. The marker would follow whichever of the JIT's functions is
    // innermost, and part that from its caller.
    let is_trusted = is_declared && walk.is_whole && !walk.has_scanned;
    let depth = if is_trusted { remove(frames, marker::guessed_callers()) } else { walk.depth };
    let Some((slot, stamp)) = words.get_mut(depth).zip(stamp) else { return Some(depth) };
    *slot = stamp;
    Some(depth + 1)
}

/// Returns how many frames are left.
fn remove(frames: &mut [u64], unwanted: u64) -> usize {
    let frames = core::cell::Cell::from_mut(frames).as_slice_of_cells();
    let kept = frames.iter().map(|frame| frame.get()).filter(|&frame| frame != unwanted);
    kept.zip(frames).fold(0, |count, (frame, slot)| {
        slot.set(frame);
        count + 1
    })
}

/// # Safety
/// The caller is the only thread of a new child, and is not in a handler of ours.
pub unsafe fn after_fork() {
    // SAFETY: the caller's promise.
    unsafe { ranges::forget_readers() };
    perf_map::forget();
}
