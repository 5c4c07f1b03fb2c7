//! Puts Python's frames in the place of the native calls that run them, and leaves out the interpreter's plumbing.

use super::chain::Call;
use super::interpreter::Interpreter;
use super::native::Native;
use crate::sampler::runtime::wrappers;
use crate::sampler::unwind::marker;

/// Returns how many frames there are, or None if some call is in no native frame. The calls have their words.
pub fn merge(
    interpreter: &Interpreter,
    native: Native,
    mut calls: &[Call],
    merged: &mut [u64],
) -> Option<usize> {
    let mut count = 0;
    let mut push =
        |frame: u64| merged.get_mut(count).into_iter().for_each(|slot| (*slot, count) = (frame, count + 1));
    let kept = library_calls(interpreter, native, calls.first()?.anchor);
    let last = native.frames.len().wrapping_sub(1);
    for (index, &frame) in native.frames.iter().enumerate() {
        let is_cut_here = index == last && !native.is_whole;
        if is_cut_here && !calls.is_empty() {
            // Native frames may be missing among those that follow.
            push(marker::guessed_callers());
        }
        while let [call, outer @ ..] = calls
            && (is_cut_here || native.holds(index, call.anchor))
        {
            push(call.code);
            calls = outer;
        }
        if index < kept || index == last || !interpreter.is_plumbing(frame, index == 0) {
            push(frame);
        }
    }
    calls.is_empty().then_some(count)
}

/// How many frames at the leaf are the interpreter's work for other native code, such as an extension's call of `PyDict_GetItem`.
fn library_calls(interpreter: &Interpreter, native: Native, anchor: u64) -> usize {
    let is_ours =
        |index: usize, frame: u64| interpreter.is_plumbing(frame, index == 0) || wrappers::has(frame);
    let inner = native.frames.iter().enumerate().take_while(|&(index, _)| !native.holds(index, anchor));
    let mut inner = inner.take_while(|&(_, &frame)| !interpreter.is_eval(frame));
    inner
        .find(|&(index, &frame)| !is_ours(index, frame))
        .filter(|&(_, &frame)| !marker::is_marker(frame))
        .map_or(0, |(index, _)| index)
}
