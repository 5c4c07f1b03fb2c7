//! Finds the likely caller of a frame that has no usable unwind table.

use super::Stack;
use crate::base::arch::{CALL_BYTES, Frame, ends_with_call};
use crate::base::os::gate::Pass;
use crate::sampler::modules::{self, Module};
use crate::sampler::runtime::jit::{self, ranges};

const MAX_FRAME_BYTES: u64 = 1 << 20;
const MAX_SCANNED_WORDS: u64 = 512;

/// Whether `address` can be a return address. One in a named range of generated code is taken on trust,
/// which saves reading the code through the kernel.
pub fn follows_call(address: u64, stack: &mut Stack) -> bool {
    ranges::contains(address.wrapping_sub(1)) || has_call_before(address, stack)
}

fn has_call_before(address: u64, stack: &mut Stack) -> bool {
    stack.memory.read(address.wrapping_sub(CALL_BYTES as u64)).is_some_and(|code| ends_with_call(&code))
}

fn is_in_code(address: u64) -> bool {
    modules::find_permanent(address).is_some_and(|module| module.code.contains(&address))
}

/// How sure a walk is that its addresses belong to calls in progress. The library of such a call cannot be unloaded.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trust {
    /// A word on the stack may be left over from a library that another thread is unloading.
    Scanned,
    Likely,
    Sure,
}

impl Trust {
    /// The module at `address`, if it is safe to read.
    #[inline]
    pub fn find(self, address: u64, pass: &mut Option<Pass>) -> Option<&'static Module> {
        match self {
            Self::Sure => modules::find(address),
            Self::Likely => modules::find_guessed(address, pass),
            Self::Scanned => modules::find_permanent(address),
        }
    }
}

#[cold]
pub fn caller(frame: Frame, was_interrupted: bool, stack: &mut Stack) -> Option<(Frame, Trust)> {
    // Only an interrupted function can be without a frame of its own.
    let frameless = if was_interrupted { at_top(frame, stack) } else { None };
    let likely = frameless.or_else(|| by_frame_pointer(frame, stack)).map(|frame| (frame, Trust::Likely));
    likely.or_else(|| {
        Some((by_frame_record(frame, stack).or_else(|| by_scanning(frame, stack))?, Trust::Scanned))
    })
}

fn at_top(frame: Frame, stack: &mut Stack) -> Option<Frame> {
    let caller = frame.caller_if_frameless(|address| stack.read(address))?;
    (!stack.is_known(caller.pc) && has_call_before(caller.pc, stack)).then_some(caller)
}

fn is_frame_above(fp: u64, sp: u64) -> bool {
    fp.is_multiple_of(8) && fp.wrapping_sub(sp) < MAX_FRAME_BYTES
}

fn by_frame_pointer(frame: Frame, stack: &mut Stack) -> Option<Frame> {
    is_frame_above(frame.fp, frame.sp).then_some(())?;
    let caller @ Frame { pc, sp, fp } = Frame::from_record(frame.fp, |address| stack.read(address))?;
    // A chain that goes on is proof enough, and saves reading generated code through the kernel.
    let is_likely = pc != 0 && !stack.is_known(pc) && (is_frame_above(fp, sp) || follows_call(pc, stack));
    is_likely.then_some(caller)
}

/// For generated code in a sleeping thread, whose frame pointer the kernel does not tell.
/// Takes the first words on the stack that look like a frame record.
fn by_frame_record(frame: Frame, stack: &mut Stack) -> Option<Frame> {
    (stack.is_anothers() && frame.fp == 0 && jit::is_declared(frame.pc.wrapping_sub(1))).then_some(())?;
    for record in words_from(frame.sp) {
        let caller @ Frame { pc, sp, fp } = Frame::from_record(record, |address| stack.read(address))?;
        if (is_frame_above(fp, sp) || is_in_code(pc)) && has_call_before(pc, stack) {
            return Some(caller);
        }
    }
    None
}

/// Stays on the thread's own stack: past the end of any other lies unrelated memory.
fn by_scanning(frame: Frame, stack: &mut Stack) -> Option<Frame> {
    for slot in words_from(frame.sp) {
        let caller @ Frame { pc, .. } = frame.caller_by_slot(slot, |address| stack.read_known(address))?;
        if !stack.is_known(pc) && is_in_code(pc) && has_call_before(pc, stack) {
            return Some(caller);
        }
    }
    None
}

fn words_from(sp: u64) -> impl Iterator<Item = u64> {
    (0..MAX_SCANNED_WORDS).map(move |word| (sp & !7).wrapping_add(8 * word))
}
