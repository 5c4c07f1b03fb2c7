//! A trace ends with a tag: its thread's id, state and labels, its event's column, and then the thread's name.
//! Only profile.proto has a place for them.
//!
//! The name is up to 16 bytes of text, or `[0, frame]` for the function of a name that is already defined.

use crate::sampler::names::LabelSet;
use crate::sampler::totals::COLUMNS;

pub const TAG_WORDS: usize = 3;
/// The kernel's ids have 22 bits at most.
const COLUMN_SHIFT: u32 = 24;
const STATE_SHIFT: u32 = 30;

/// What a thread was doing, in a profile of wall time.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum State {
    Running = 1,
    Waiting = 2,
}

/// The tag's first word.
#[derive(Clone, Copy)]
pub struct ThreadTag {
    /// 0 is none.
    pub tid: i32,
    pub column: usize,
    pub state: Option<State>,
    pub labels: LabelSet,
}

impl ThreadTag {
    pub fn of_word(word: u64) -> Self {
        let state = [State::Running, State::Waiting]
            .into_iter()
            .find(|&state| state as u32 == word as u32 >> STATE_SHIFT);
        let column = (word >> COLUMN_SHIFT) as usize % COLUMNS;
        Self { tid: tid_in(word), column, state, labels: LabelSet((word >> 32) as u32) }
    }

    #[inline]
    fn word(self) -> u64 {
        let (state, column) = (self.state.map_or(0, |state| state as u32), self.column as u32);
        u64::from(self.labels.0) << 32
            | u64::from(state << STATE_SHIFT | column << COLUMN_SHIFT | self.tid as u32)
    }
}

pub(super) fn tid_in(word: u64) -> i32 {
    word as i32 & ((1 << COLUMN_SHIFT) - 1)
}

pub(super) fn without_tid(word: u64) -> u64 {
    word >> COLUMN_SHIFT << COLUMN_SHIFT
}

/// Returns the trace of the first `depth` words, with its tag.
#[inline]
pub fn with_tag(words: &mut [u64], depth: usize, tag: ThreadTag, name: [u64; 2]) -> Option<&[u64]> {
    let trace = words.get_mut(..depth + TAG_WORDS)?;
    *trace.last_chunk_mut()? = [tag.word(), name[0], name[1]];
    Some(trace)
}
