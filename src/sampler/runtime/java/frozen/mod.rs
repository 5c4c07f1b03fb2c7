//! The callers that a virtual thread has left in the Java heap.
//!
//! When it goes on after a wait, HotSpot copies only its top few frames back to the stack, and the others as those
//! return. `AsyncGetCallTrace` steps over the rest, straight to the carrier's frames.

mod chunks;
mod layout;
mod memory;
mod scopes;

pub use layout::{Continuations, Heap, Tables};

use super::Call;
use super::hotspot::JavaThread;
use chunks::Walker;

/// A stack, leaf first, in parts.
pub struct Mended<'a> {
    pub parts: [&'a [Call]; 3],
    pub is_whole: bool,
}

/// `spare` is room for the callers.
pub fn mend<'a>(thread: &JavaThread, calls: &'a [Call], spare: &'a mut [Call]) -> Mended<'a> {
    if let Some(top) = thread.continuations.and_then(|it| it.top_during_thaw(calls)) {
        return Mended { parts: [top, &[], &[]], is_whole: false };
    }
    let Some((continuations, (inner, outer))) =
        thread.continuations.and_then(|it| Some((it, it.split_at_gap(calls)?)))
    else {
        return Mended { parts: [calls, &[], &[]], is_whole: true };
    };
    match continuations.callers(thread, inner, spare) {
        // Only the innermost continuation is read.
        Some((frozen, true)) => {
            let gap = continuations.split_at_gap(outer);
            Mended {
                parts: [inner, frozen, gap.map_or(outer, |(before, _)| before)],
                is_whole: gap.is_none(),
            }
        }
        found => Mended { parts: [inner, found.map_or(&[], |(frozen, _)| frozen), &[]], is_whole: false },
    }
}

impl Continuations {
    /// Only `run` calls `enterSpecial`. While frames are copied back, HotSpot gives some of those as its callers.
    fn top_during_thaw<'a>(&self, calls: &'a [Call]) -> Option<&'a [Call]> {
        let (top, callers) = calls.split_first()?;
        (top.method == self.enter_special && callers.first().is_none_or(|it| it.method != self.run))
            .then_some(core::slice::from_ref(top))
    }

    /// `enterSpecial` calls nothing but `enter`.
    fn split_at_gap<'a>(&self, calls: &'a [Call]) -> Option<(&'a [Call], &'a [Call])> {
        let mut pairs = calls.iter().zip(calls.iter().skip(1));
        let index =
            pairs.position(|(callee, it)| it.method == self.enter_special && callee.method != self.enter)?;
        calls.split_at_checked(index + 1)
    }

    /// With whether they were all found. Otherwise they fill the room.
    #[cold]
    #[inline(never)]
    fn callers<'a>(
        &self,
        thread: &JavaThread,
        inner: &[Call],
        room: &'a mut [Call],
    ) -> Option<(&'a [Call], bool)> {
        // It may be copying its frames to the heap just now.
        (inner.first()?.method != self.do_yield).then_some(())?;
        let mut walker = Walker::new(thread, self.heap.as_ref()?, room);
        let (has_ended, count) = (walker.walk(thread).is_some(), walker.count);
        let frozen = room.get(..count)?;
        let is_whole = has_ended && frozen.last()?.method == self.enter;
        // For a moment after that, they are in both places.
        let is_copy = frozen.len() >= inner.len() && frozen.iter().zip(inner).all(|(a, b)| a == b);
        ((is_whole || count == room.len()) && !is_copy).then_some((frozen, is_whole))
    }
}
