//! For profile.proto, a trace ends with the thread's id and state, and its name.
//!
//! The name is up to 16 bytes of text, or `[0, frame]` for the function of a name that is already defined.

use crate::sampler::run::Format;

pub const THREAD_WORDS: usize = 3;

/// What a thread was doing, in a profile of wall time.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Running = 1,
    Waiting = 2,
}

pub fn thread_words(format: Format) -> usize {
    if format.is_legacy() { 0 } else { THREAD_WORDS }
}

/// Returns the trace of the first `depth` words, with its thread if the format has a place for that.
#[inline]
pub fn with_thread(
    format: Format,
    words: &mut [u64],
    depth: usize,
    tid: i32,
    state: Option<State>,
    name: impl FnOnce() -> [u64; 2],
) -> Option<&[u64]> {
    let trace = words.get_mut(..depth + thread_words(format))?;
    if let Some([id, name_words @ ..]) =
        trace.get_mut(depth..).and_then(<[u64]>::first_chunk_mut::<THREAD_WORDS>)
    {
        (*id, *name_words) = (state.map_or(0, |state| state as u64) << 32 | u64::from(tid as u32), name());
    }
    Some(trace)
}
