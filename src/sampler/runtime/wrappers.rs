//! Takes the frames of our wrappers out of a stack, which then reads as it would without us.

use super::{Frames, Interrupted, Runtime};
use crate::base::arch;
use core::ops::Range;
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::Relaxed;

/// The start and the end of their code. Whoever installs them sets it first.
static CODE: [AtomicUsize; 2] = [const { AtomicUsize::new(0) }; 2];

/// At the leaf of a stack that a hook walks.
pub const MOST_FRAMES: usize = 6;

pub struct Wrappers;

pub fn hide(code: Range<usize>) {
    CODE[0].store(code.start, Relaxed);
    CODE[1].store(code.end, Relaxed);
}

impl Runtime for Wrappers {
    type Scratch = ();

    /// A sample that came due inside a wrapped call is taken on its way out.
    #[inline]
    fn add_frames(frames: &mut Frames, thread: &mut Interrupted, (): &mut ()) {
        if let Some(callee @ 1..) = thread.context.note_of_exempt_call() {
            frames.splice(0..1, [callee].into_iter());
        }
    }

    #[inline]
    fn name_frames(frames: &mut Frames) {
        remove(frames);
    }
}

#[inline]
pub fn has(frame: u64) -> bool {
    (CODE[0].load(Relaxed)..CODE[1].load(Relaxed)).contains(&(frame as usize))
}

#[inline]
pub fn remove(frames: &mut Frames) {
    if let end @ 1.. = CODE[1].load(Relaxed) {
        let (wrappers, exempt) = (CODE[0].load(Relaxed)..end, arch::exempt_call_code());
        frames.retain(|frame| !wrappers.contains(&(frame as usize)) && !exempt.contains(&(frame as usize)));
    }
}
