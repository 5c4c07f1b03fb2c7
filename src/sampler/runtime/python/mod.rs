//! Python's frames, from the CPython that this process runs.
//!
//! Each run of them has an anchor on the native stack, which says where it goes among the native frames. So they are
//! added straight after the walk, which notes each frame's stack pointer for that. No function of CPython's is called.
//! `session::runtime::python` finds the interpreter.

// Each imports only from those above it.
mod frame_sizes;
pub mod layout;
mod line_table;
mod memory;

mod interpreter;

mod frame;
mod native;
mod text;

mod chain;
mod states;

mod merge;
mod naming;

pub use interpreter::Interpreter;

use super::Frames;
use crate::base::arch::Registers;
use crate::base::format::MAX_DEPTH;
use crate::sampler::unwind::{self, Shortcuts, Stack, Style, Walk};
use chain::{Call, Chain};
use memory::Memory;
use naming::Namer;
use native::Native;
use states::{Finder, States};

/// With more frames than this, or new names for more, a sample may take longer than a short period.
const QUICK_CALLS: usize = 128;
const QUICK_NAMES: usize = 4;

/// All zeros is valid. One walk at a time uses it.
#[repr(C)]
pub struct Scratch {
    texts: naming::Texts,
    windows: memory::Windows,
    stack_pointers: [u64; MAX_DEPTH + 1],
    calls: [Call; MAX_DEPTH + 1],
    merged: [u64; MAX_DEPTH + 1],
}

/// The walk for `add_frames`. It goes as deep as any, since most of the frames that it finds may be left out.
#[inline(never)]
pub fn walk(
    start: &Registers,
    stack: &mut Stack,
    words: &mut [u64],
    shortcuts: &mut Shortcuts,
    scratch: &mut Scratch,
) -> Walk {
    let frames = words.get_mut(..=MAX_DEPTH).unwrap_or_default();
    unwind::walk_noting(start, stack, frames, &mut scratch.stack_pointers, Style::Profile(shortcuts))
}

/// Adds the thread's Python frames, if it has any. With more than `depth` of them, the caller must cut the stack there.
/// Call it with all signals blocked.
#[inline(never)]
pub fn add_frames(frames: &mut Frames, depth: usize, tid: i32, stack: &mut Stack, scratch: &mut Scratch) {
    let (mut walk, Scratch { texts, windows, stack_pointers, calls, merged }) = (frames.walk, scratch);
    let stack_pointers = stack_pointers.get(..walk.depth).unwrap_or_default();
    let native = Native { frames: frames.as_mut_slice(), stack_pointers, is_whole: walk.is_whole };
    let count = find(native).and_then(|(interpreter, is_seen)| {
        let finder = Finder { interpreter, native, tid };
        // SAFETY: a library stays while the thread is in it, and any other that is found is permanent.
        let mut memory = unsafe { Memory::new(stack, windows, interpreter.variables.clone()) };
        let calls = calls.get_mut(..=depth.min(MAX_DEPTH))?;
        let count = collect(&finder, is_seen, &mut memory, calls, &mut walk.was_slow);
        let (calls, mut new_names) = (calls.get_mut(..count)?, 0);
        let mut namer = Namer::new(&interpreter.layout, &mut memory, texts);
        for call in calls.iter_mut() {
            let (id, was_known) = namer.name_of(call)?;
            (call.code, new_names) = (id.frame(), new_names + usize::from(!was_known));
        }
        walk.was_slow |= count > QUICK_CALLS || new_names > QUICK_NAMES;
        merge::merge(interpreter, native, calls, merged)
    });
    frames.walk.was_slow = walk.was_slow;
    if let Some(merged) = count.and_then(|count| merged.get(..count)) {
        frames.replace(merged);
    }
}

/// With whether the stack has a frame of it. One that is cut may have some beyond.
fn find(native: Native) -> Option<(&'static Interpreter, bool)> {
    let is_in_stack = |it: &&Interpreter| {
        let frame = native.frames.iter().find(|&&frame| it.has(frame));
        frame.is_some_and(|frame| it.module.is_loaded(frame.wrapping_sub(it.module.alias).wrapping_sub(1)))
    };
    let unseen = || Interpreter::all().find(|it| !native.is_whole && it.module.is_permanent());
    Interpreter::all().find(is_in_stack).map(|it| (it, true)).or_else(|| Some((unseen()?, false)))
}

/// Returns how many calls there are.
fn collect(
    finder: &Finder,
    is_seen: bool,
    memory: &mut Memory,
    calls: &mut [Call],
    was_slow: &mut bool,
) -> usize {
    let count = follow_all(finder, finder.remembered(memory), memory, calls);
    let found = calls.get(..count).unwrap_or_default();
    let needs_search = match count {
        0 => is_seen || finder.is_blind_search_due(),
        _ => count < calls.len() && has_unexplained_eval(finder, found) && finder.has_subinterpreters(memory),
    };
    *was_slow |= needs_search;
    if needs_search { follow_all(finder, finder.search(memory), memory, calls) } else { count }
}

fn has_unexplained_eval(finder: &Finder, calls: &[Call]) -> bool {
    let evals = finder.native.frames.iter().filter(|&&frame| finder.interpreter.is_eval(frame)).count();
    evals
        > 1 + calls
            .iter()
            .zip(calls.iter().skip(1))
            .filter(|(inner, outer)| inner.anchor != outer.anchor)
            .count()
}

fn follow_all(finder: &Finder, states: States, memory: &mut Memory, calls: &mut [Call]) -> usize {
    let mut count = 0;
    for state in states.into_iter().filter(|&state| state != 0) {
        let is_steady = finder.is_steady(state, memory) == Some(true);
        let room = calls.get_mut(count..).unwrap_or_default();
        let added =
            Chain::new(finder.interpreter, finder.native, memory, is_steady, room).follow(state).unwrap_or(0);
        if count != 0 {
            sort_by_anchor(calls.get_mut(..count + added).unwrap_or_default());
        }
        count += added;
    }
    count
}

/// It keeps the order within a run. The standard sorts allocate or may panic.
#[cold]
fn sort_by_anchor(calls: &mut [Call]) {
    for end in 2..=calls.len() {
        let mut rest = calls.get_mut(..end).unwrap_or_default();
        while let [.., inner, outer] = rest
            && inner.anchor > outer.anchor
        {
            core::mem::swap(inner, outer);
            rest = rest.split_last_mut().map(|(_, rest)| rest).unwrap_or_default();
        }
    }
}
