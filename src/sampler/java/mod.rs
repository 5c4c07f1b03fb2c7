//! Java frames, from the HotSpot virtual machine that this process runs.
//!
//! The native walk ends where HotSpot's generated code begins, and `AsyncGetCallTrace` gives the rest.
//! `session::jvm` finds the machine, and names the methods that are met here.

mod call_trace;
pub mod code;
mod hotspot;
pub mod methods;
pub mod thread_names;
mod top_frame;

pub use call_trace::{AsyncGetCallTrace, Call, Calls, Failure};
pub use hotspot::{Hotspot, Layout, ThreadAccess};

use super::names::{self, NameId};
use super::unwind::{Position, Stack, Walk, marker};
use crate::base::arch::{Context, hotspot as cpu};
use hotspot::JavaThread;

/// Adds the Java frames to a walk that filled `frames` as far as it could.
#[inline]
pub fn complete(
    walk: &mut Walk,
    context: &Context,
    stack: &mut Stack,
    frames: &mut [u64],
    calls: &mut Calls,
) {
    if !walk.is_whole && (walk.foreign.is_some() || Hotspot::get().is_some()) {
        add_frames(walk, context, stack, frames, calls);
    }
}

#[inline(never)]
fn add_frames(walk: &mut Walk, context: &Context, stack: &mut Stack, frames: &mut [u64], calls: &mut Calls) {
    let Some(hotspot) = Hotspot::get() else {
        return replace_cut(walk, frames, [Failure::STARTING.frame()].into_iter(), false);
    };
    // Native code with no unwind tables can lose the walk before it reaches Java.
    let Some(thread) = hotspot.current_thread(walk.foreign.is_some()) else { return };
    let Some(calls) = calls.get_mut(..frames.len().saturating_sub(walk.depth) + 1) else { return };
    let (leaf, outcome) = match walk.foreign {
        Some(top) => from_generated_code(&thread, top, context, stack, calls),
        None => (None, call_trace::of_thread(&thread, None, stack, calls)),
    };
    let gap = walk.foreign.is_none().then(marker::cut_stack);
    match outcome {
        Ok(count) => {
            let callers = calls.iter().take(count).map(|call| call.frame());
            replace_cut(walk, frames, gap.into_iter().chain(leaf).chain(callers), true)
        }
        Err(_) if gap.is_some() => {}
        Err(failure) => replace_cut(walk, frames, leaf.into_iter().chain([failure.frame()]), false),
    }
}

/// Returns the frame of the code at `top` if HotSpot leaves that out, and how many calls HotSpot gave.
fn from_generated_code(
    thread: &JavaThread,
    top: Position,
    context: &Context,
    stack: &mut Stack,
    calls: &mut [Call],
) -> (Option<u64>, Result<usize, Failure>) {
    let layout = thread.layout;
    let is_interpreted = code::is_in_interpreter(layout, top.frame.pc);
    let blob = if is_interpreted { None } else { code::blob_at(layout, top.address()) };
    let stub = blob.filter(|blob| !blob.is_method).and_then(|_| code::stub_at(top.address()));
    let caller = blob.and_then(|blob| top_frame::caller(layout, &blob, top, stack));
    let outcome = call_trace::of_thread(thread, Some(caller.unwrap_or(top)), stack, calls);
    if !top.was_interrupted {
        return (stub, outcome);
    }
    if is_interpreted {
        if outcome.is_err() {
            let caller = top_frame::caller_of_interpreter(layout, top, stack);
            let retried =
                caller.and_then(|caller| call_trace::of_thread(thread, Some(caller), stack, calls).ok());
            return (named(b"Interpreter"), retried.map_or(outcome, Ok));
        }
        if let Some(leaf) = calls.first_mut().filter(|_| context.sp() == top.frame.sp) {
            // HotSpot reads the position that the frame saved at its last call.
            let saved = stack.read_known(top.frame.fp.wrapping_sub(cpu::SAVED_BYTECODE_BELOW_FP));
            let present = context.registers().get(cpu::BYTECODE_REGISTER);
            leaf.advance(saved.zip(present).map_or(0, |(saved, present)| present.wrapping_sub(saved) as i64));
        }
    }
    let left_out = blob.filter(|blob| blob.is_method && (caller.is_some() || outcome.is_err()));
    // SAFETY: the thread was running this method's code.
    let method = left_out.map(|blob| Call::at_entry(unsafe { blob.method_id(layout) }).frame());
    (stub.or(method), outcome)
}

/// Puts `more` in the place of the marker that ends the walk. The last slot is kept for such a marker.
pub fn replace_cut(walk: &mut Walk, frames: &mut [u64], more: impl Iterator<Item = u64>, is_whole: bool) {
    (walk.depth, walk.is_whole) = (walk.depth.saturating_sub(1), is_whole);
    let last = frames.len().saturating_sub(1);
    for frame in more {
        let Some(slot) = frames.get_mut(walk.depth) else { break };
        walk.is_whole &= walk.depth < last;
        *slot = if walk.depth < last { frame } else { marker::cut_stack() };
        walk.depth += 1;
    }
    // HotSpot's walk takes many times as long as ours.
    walk.was_slow |= walk.depth > 64;
}

fn named(text: &[u8]) -> Option<u64> {
    names::of_function(text).map(NameId::frame)
}

/// A frame that says why there is no better one.
fn excuse(text: &[u8]) -> u64 {
    named(text).unwrap_or_else(marker::cut_stack)
}
