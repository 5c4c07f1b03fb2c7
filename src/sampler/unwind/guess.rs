//! Finds the likely caller of a frame that has no usable unwind table.

use super::Stack;
use crate::base::arch::{CALL_BYTES, ends_with_call};
use crate::base::os::gate::Pass;
use crate::sampler::jit::{self, ranges};
use crate::sampler::modules::{self, Module};

const MAX_FRAME_BYTES: u64 = 1 << 20;
const MAX_SCANNED_WORDS: u64 = 512;

/// The three registers that most frames need.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Frame {
    pub pc: u64,
    pub sp: u64,
    pub fp: u64,
}

/// For a word that is where a return address belongs. A named range saves reading through the kernel.
pub fn follows_call(address: u64, stack: &mut Stack) -> bool {
    ranges::contains(address.wrapping_sub(1)) || has_call_before(address, stack)
}

fn has_call_before(address: u64, stack: &mut Stack) -> bool {
    stack.memory.read(address.wrapping_sub(CALL_BYTES as u64)).is_some_and(|code| ends_with_call(&code))
}

fn is_in_code(address: u64) -> bool {
    modules::find_permanent(address).is_some_and(|module| module.code.contains(&address))
}

/// How far a walk can trust that its addresses are of calls in progress, whose libraries cannot be unloaded.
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
            Self::Likely => modules::find_warily(address, pass),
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

/// The function has pushed nothing, or only the frame pointer.
fn at_top(frame: Frame, stack: &mut Stack) -> Option<Frame> {
    let has_pushed_fp = stack.read(frame.sp)? == frame.fp;
    let slot = frame.sp.checked_add(if has_pushed_fp { 8 } else { 0 })?;
    let pc = stack.read(slot)?;
    (!stack.is_known(pc) && has_call_before(pc, stack)).then_some(Frame {
        pc,
        sp: slot.checked_add(8)?,
        ..frame
    })
}

fn is_frame_above(fp: u64, sp: u64) -> bool {
    fp.is_multiple_of(8) && fp.wrapping_sub(sp) < MAX_FRAME_BYTES
}

fn by_frame_pointer(frame: Frame, stack: &mut Stack) -> Option<Frame> {
    let sp = frame.fp.checked_add(16).filter(|_| is_frame_above(frame.fp, frame.sp))?;
    let (fp, pc) = (stack.read(frame.fp)?, stack.read(sp - 8)?);
    // A chain that goes on is proof enough, and saves reading generated code through the kernel.
    let is_likely = pc != 0 && !stack.is_known(pc) && (is_frame_above(fp, sp) || follows_call(pc, stack));
    is_likely.then_some(Frame { pc, sp, fp })
}

/// The kernel does not tell a sleeping thread's frame pointer. It would lead to the first pair of a saved
/// one and a return address.
fn by_frame_record(frame: Frame, stack: &mut Stack) -> Option<Frame> {
    (stack.is_anothers() && frame.fp == 0 && jit::is_declared(frame.pc.wrapping_sub(1))).then_some(())?;
    for fp in (0..MAX_SCANNED_WORDS).map(|word| (frame.sp & !7).wrapping_add(8 * word)) {
        let (saved, pc, sp) = (stack.read(fp)?, stack.read(fp.wrapping_add(8))?, fp.wrapping_add(16));
        if (is_frame_above(saved, sp) || is_in_code(pc)) && has_call_before(pc, stack) {
            return Some(Frame { pc, sp, fp: saved });
        }
    }
    None
}

/// Stays on the thread's own stack: past the end of any other lies unrelated memory.
fn by_scanning(frame: Frame, stack: &mut Stack) -> Option<Frame> {
    for slot in (0..MAX_SCANNED_WORDS).map(|word| (frame.sp & !7).wrapping_add(8 * word)) {
        let pc = stack.read_known(slot)?;
        if !stack.is_known(pc) && is_in_code(pc) && has_call_before(pc, stack) {
            return Some(Frame { pc, sp: slot + 8, ..frame });
        }
    }
    None
}
