//! A trace ends with its thread's id, state and labels, and then its name. Only profile.proto has a place for them.
//!
//! The name is up to 16 bytes of text, or `[0, frame]` for the function of a name that is already defined.

use crate::sampler::names::LabelSet;
use crate::sampler::run::Format;

pub const THREAD_WORDS: usize = 3;
/// The kernel's ids have 22 bits at most.
const STATE_SHIFT: u32 = 30;

/// What a thread was doing, in a profile of wall time.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Running = 1,
    Waiting = 2,
}

/// The first word of a trace's end.
#[derive(Clone, Copy)]
pub struct Whose {
    /// 0 for samples that were lost.
    pub tid: i32,
    pub state: Option<State>,
    pub labels: LabelSet,
}

impl Whose {
    pub fn of_word(word: u64) -> Self {
        let state = [State::Running, State::Waiting]
            .into_iter()
            .find(|&state| state as u32 == word as u32 >> STATE_SHIFT);
        Self { tid: word as i32 & ((1 << STATE_SHIFT) - 1), state, labels: LabelSet((word >> 32) as u32) }
    }

    #[inline]
    fn word(self) -> u64 {
        let state = self.state.map_or(0, |state| state as u32);
        u64::from(self.labels.0) << 32 | u64::from(state << STATE_SHIFT | self.tid as u32)
    }
}

pub fn thread_words(format: Format) -> usize {
    if format.is_legacy() { 0 } else { THREAD_WORDS }
}

/// Returns the trace of the first `depth` words, with its end.
#[inline]
pub fn with_thread(words: &mut [u64], depth: usize, whose: Whose, name: [u64; 2]) -> Option<&[u64]> {
    let trace = words.get_mut(..depth + THREAD_WORDS)?;
    *trace.last_chunk_mut()? = [whose.word(), name[0], name[1]];
    Some(trace)
}

/// As much of a trace as the format has a place for.
#[inline]
pub fn for_format(trace: &[u64], format: Format) -> &[u64] {
    trace.get(..trace.len().saturating_sub(THREAD_WORDS - thread_words(format))).unwrap_or_default()
}
