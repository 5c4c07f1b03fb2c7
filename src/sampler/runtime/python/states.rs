//! Finds the `PyThreadState`s that a thread is running: one, and one more for each subinterpreter that it has entered.
//!
//! CPython's own answer is in TLS that a handler may not read, and is of no use for another thread.

use super::interpreter::Interpreter;
use super::layout::Attachment;
use super::memory::{Care, Memory};
use super::native::Native;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU8, AtomicU64};

pub const MAX_STATES: usize = 3;
const SLOTS: usize = 1 << 12;
/// The lists may change as they are read, so a search has an end.
const MAX_VISITS: usize = 1 << 14;
/// How far a state's frames are followed to find the stack that they run on.
const MAX_RUN: usize = 1 << 12;
/// A thread that shows no sign of Python is looked for at only one of this many samples.
const SAMPLES_PER_BLIND_SEARCH: u8 = 32;
const ACTIVE: u8 = 1 << 4;

/// By thread id. Anyone may touch these, since they are only hints.
static LAST_FOUND: [[AtomicU64; MAX_STATES]; SLOTS] =
    [const { [const { AtomicU64::new(0) }; MAX_STATES] }; SLOTS];
static BLIND_SAMPLES: [AtomicU8; SLOTS] = [const { AtomicU8::new(0) }; SLOTS];

/// Those that are 0 are none.
pub type States = [u64; MAX_STATES];

pub struct Finder<'a> {
    pub interpreter: &'a Interpreter,
    pub native: Native<'a>,
    pub tid: i32,
}

fn slot(tid: i32) -> &'static [AtomicU64; MAX_STATES] {
    &LAST_FOUND[tid as usize % SLOTS]
}

impl Finder<'_> {
    /// Those of the last search that are still this thread's.
    pub fn remembered(&self, memory: &mut Memory) -> States {
        let care = memory.usual_care();
        slot(self.tid).each_ref().map(|state| {
            let state = state.load(Relaxed);
            if state != 0 && self.is_ours(state, memory, care) == Some(true) { state } else { 0 }
        })
    }

    fn is_ours(&self, state: u64, memory: &mut Memory, care: Care) -> Option<bool> {
        let layout = &self.interpreter.layout;
        match layout.cframe() {
            Some(field) => {
                let cframe = memory.word(state.wrapping_add(field), care)?;
                Some(self.native.may_hold(cframe, memory.stack.is_known(cframe)))
            }
            None => Some(memory.int(state.wrapping_add(layout.state.tid?), care)? == self.tid),
        }
    }

    pub fn is_blind_search_due(&self) -> bool {
        BLIND_SAMPLES[self.tid as usize % SLOTS]
            .fetch_add(1, Relaxed)
            .is_multiple_of(SAMPLES_PER_BLIND_SEARCH)
    }

    pub fn has_subinterpreters(&self, memory: &mut Memory) -> bool {
        let (Interpreter { runtime, layout, .. }, fields) =
            (self.interpreter, self.interpreter.layout.runtime);
        let first = memory.word(runtime + layout.runtime.first_interpreter, memory.usual_care());
        first.and_then(|first| memory.word(first.wrapping_add(fields.next_interpreter), Care::Copied))
            > Some(0)
    }

    /// Looks through the lists of all interpreters.
    #[cold]
    pub fn search(&self, memory: &mut Memory) -> States {
        let layout = &self.interpreter.layout;
        let mut found = self.collect(memory, |state, memory| {
            // A thousand threads would otherwise each pass all the others.
            let tid = layout.state.tid.and_then(|field| memory.int(state.wrapping_add(field), Care::Copied));
            tid.inspect(|&tid| _ = slot(tid)[0].compare_exchange(0, state, Relaxed, Relaxed));
            self.is_ours(state, memory, Care::Copied)
        });
        // A state keeps the id of the thread that made it.
        if found[0] == 0
            && layout.cframe().is_none()
            && self.native.frames.iter().any(|&it| self.interpreter.is_eval(it))
        {
            found = self.collect(memory, |state, memory| self.has_shim_in_stack(state, memory));
        }
        slot(self.tid).iter().zip(found).for_each(|(slot, state)| slot.store(state, Relaxed));
        found
    }

    fn has_shim_in_stack(&self, state: u64, memory: &mut Memory) -> Option<bool> {
        let layout = &self.interpreter.layout;
        let mut frame = memory.word(state.wrapping_add(layout.state.frame), Care::Copied)?;
        for _ in 0..MAX_RUN {
            if self.native.holder(0, frame).is_some() {
                return Some(true);
            }
            frame = memory.word(frame.wrapping_add(layout.frame.previous), Care::Copied)?;
        }
        None
    }

    /// The first state of each interpreter that passes the test.
    fn collect(&self, memory: &mut Memory, test: impl Fn(u64, &mut Memory) -> Option<bool>) -> States {
        let Interpreter { runtime, layout, .. } = self.interpreter;
        let follow = |memory: &mut Memory, object: u64, field: u64| {
            memory.word(object.wrapping_add(field), Care::Copied).filter(|&next| next != 0)
        };
        let (mut found, mut visits) = ([0; MAX_STATES], 0..MAX_VISITS);
        let mut slots = found.iter_mut();
        let mut interpreter = follow(memory, *runtime, layout.runtime.first_interpreter);
        while let Some((this, _)) = interpreter.zip(visits.next()) {
            let mut next = follow(memory, this, layout.runtime.first_state);
            while let Some((state, _)) = next.zip(visits.next()) {
                if test(state, memory) == Some(true) && self.has_frames(state, memory) {
                    slots.next().into_iter().for_each(|slot| *slot = state);
                    break;
                }
                next = follow(memory, state, layout.state.next);
            }
            interpreter = follow(memory, this, layout.runtime.next_interpreter);
        }
        found
    }

    /// A thread may have made states that it does not run.
    fn has_frames(&self, state: u64, memory: &mut Memory) -> bool {
        let layout = &self.interpreter.layout;
        let mut read = |object: u64, field| memory.word(object.wrapping_add(field), Care::Copied);
        // Since 3.15, a state that runs nothing has one frame.
        layout.cframe().is_some()
            || read(state, layout.state.frame).and_then(|frame| read(frame, layout.frame.previous)) > Some(0)
    }

    /// Whether the state's frames stay put while they are read. At exit, those of a thread that has let go of the GIL are freed.
    pub fn is_steady(&self, state: u64, memory: &mut Memory) -> Option<bool> {
        let Interpreter { runtime, layout, .. } = self.interpreter;
        if memory.stack.is_anothers() || self.is_ours(state, memory, Care::Probed) != Some(true) {
            return Some(false);
        }
        let is_attached = match layout.state.attachment {
            Attachment::NotNeeded => return Some(true),
            Attachment::Current(field) => memory.word(runtime + field, Care::Direct)? == state,
            Attachment::Status(field) => memory.byte(state.wrapping_add(field), Care::Probed)? & ACTIVE != 0,
        };
        let finalizer = memory.word(runtime + layout.runtime.finalizing, Care::Direct)?;
        Some(is_attached && (finalizer == 0 || finalizer == state))
    }
}
