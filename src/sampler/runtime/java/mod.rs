//! Java frames, from the HotSpot virtual machine that this process runs.
//!
//! The native walk ends where HotSpot's generated code begins, and `AsyncGetCallTrace` gives the rest.
//! `session::runtime::jvm` finds the machine, and names the methods that are met here.

mod call_trace;
pub mod code;
pub mod frozen;
mod hotspot;
pub mod method_ids;
pub mod methods;
pub mod thread_names;
mod top_frame;

pub use call_trace::{AsyncGetCallTrace, Call, Calls, Failure};
pub use hotspot::{Hotspot, Layout, ThreadAccess};

use super::{Frames, Interrupted, Runtime};
use crate::base::arch::{Context, hotspot as cpu};
use crate::sampler::names::{self, NameId};
use crate::sampler::unwind::{Position, Stack, marker};
use hotspot::JavaThread;

pub struct Java;

impl Runtime for Java {
    type Scratch = Calls;

    #[inline]
    fn add_frames(frames: &mut Frames, thread: &mut Interrupted, calls: &mut Calls) {
        if !frames.walk.is_whole && (frames.walk.foreign.is_some() || Hotspot::get().is_some()) {
            complete(frames, thread, calls);
            // HotSpot's walk takes many times as long as ours.
            frames.walk.was_slow |= frames.walk.depth > 64;
        }
    }

    #[inline]
    fn thread_name(tid: i32) -> Option<[u64; 2]> {
        thread_names::of(tid)
    }
}

#[inline(never)]
fn complete(frames: &mut Frames, Interrupted { context, stack }: &mut Interrupted, calls: &mut Calls) {
    let Some(hotspot) = Hotspot::get() else {
        return frames.continue_with([Failure::STARTING.frame()].into_iter(), false);
    };
    let foreign = frames.walk.foreign;
    // Native code with no unwind tables can lose the walk before it reaches Java.
    let Some(thread) = hotspot.current_thread(foreign.is_some()) else { return };
    let (all_calls, room) = (calls, frames.room() + 1);
    let Some(calls) = all_calls.get_mut(..room) else { return };
    let (leaf, outcome) = match foreign {
        Some(top) => from_generated_code(&thread, top, context, stack, calls),
        None => (None, call_trace::of_thread(&thread, None, stack, calls)),
    };
    let gap = foreign.is_none().then(marker::cut_stack);
    match outcome {
        Ok(count) => {
            let Some((calls, spare)) = all_calls.split_at_mut_checked(count) else { return };
            let spare_room = spare.len().min(room);
            let frozen::Mended { parts, is_whole } =
                frozen::mend(&thread, calls, spare.get_mut(..spare_room).unwrap_or_default());
            // SAFETY: this thread is within each of them.
            let callers = parts.into_iter().flatten().map(|call| unsafe { call.frame(thread.layout) });
            let end = (!is_whole).then(marker::cut_stack);
            frames.continue_with(gap.into_iter().chain(leaf).chain(callers).chain(end), is_whole)
        }
        Err(_) if gap.is_some() => {}
        Err(failure) => frames.continue_with(leaf.into_iter().chain([failure.frame()]), false),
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
            let saved = stack.read_known(top.frame.fp.wrapping_sub(layout.saved_bytecode_below_fp));
            let present = context.registers().get(cpu::BYTECODE_REGISTER);
            leaf.advance(saved.zip(present).map_or(0, |(saved, present)| present.wrapping_sub(saved) as i64));
        }
    }
    let left_out = blob.filter(|blob| blob.is_method && (caller.is_some() || outcome.is_err()));
    // SAFETY: the thread was running this method's code.
    let method = left_out.map(|blob| unsafe { Call::at_entry(blob.method_id(layout)).frame(layout) });
    (stub.or(method), outcome)
}

fn named(text: &[u8]) -> Option<u64> {
    names::of_function(text).map(NameId::frame)
}

/// A frame that says why there is no better one.
fn placeholder(text: &[u8]) -> u64 {
    named(text).unwrap_or_else(marker::cut_stack)
}
