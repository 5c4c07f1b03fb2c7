//! Finds the frame pointer of a sleeping thread, for which the kernel tells only the stack pointer and the pc.
//!
//! The function's prologue says where it should be, unless the frame's size varies. Then it is a guess.

use super::Stack;
use super::guess::Frame;
use crate::base::arch::{self, Callee};
use crate::base::cfi::{Saved, Tables};
use crate::base::os::gate::UNLOADS;
use crate::base::os::memory::Reader;
use crate::sampler::modules::loader;
use core::ops::Range;

/// `alloca` and arguments on the stack make a frame larger than its prologue says.
const MAX_EXTRA_BYTES: u64 = 256 << 10;
const MAX_CODE_BYTES: u64 = 256 << 10;

/// Returns it, and whether it is sure. `address` is within the frame's call instruction.
#[cold]
pub fn find(frame: Frame, address: u64, tables: &Tables, stack: &mut Stack) -> Option<(u64, bool)> {
    let entry = tables.entry(address)?;
    let (row, _) = tables.row(&entry, address)?;
    let below_cfa =
        |saved: &Saved| if let Saved::At(offset) = saved { u64::from(offset.unsigned_abs()) } else { 0 };
    let lowest = frame.sp.wrapping_add(row.saved.iter().map(below_cfa).max()?.saturating_sub(16));
    let locals = stack.memory.read(entry.code.start).and_then(|code| arch::bytes_of_locals(&code));
    let expected = lowest.wrapping_add(locals.unwrap_or(0));
    let caller_at = |fp: u64, stack: &mut Stack| {
        let pc = stack.read(fp.wrapping_add(8))?;
        // Only a walk that is sure of its place may come from generated code.
        Some((fp == expected || is_in_module(pc)).then(|| callee_before(pc, &mut stack.memory)).flatten())
    };
    if caller_at(expected, stack)?.is_some()
        && locals.is_some()
        && has_fixed_frame(&entry.code, &mut stack.memory)
    {
        return Some((expected, true));
    }
    // Any other return address may be left over, or belong to an outer call.
    let mut through_pointer = None;
    for fp in (0..MAX_EXTRA_BYTES / 8).map(|word| expected.wrapping_add(8 * word)) {
        match caller_at(fp, stack) {
            None => break,
            Some(Some(Callee::At(start))) if start == entry.code.start => return Some((fp, false)),
            Some(Some(Callee::Unknown)) => _ = through_pointer.get_or_insert(fp),
            Some(_) => {}
        }
    }
    through_pointer.map(|fp| (fp, false))
}

fn is_in_module(address: u64) -> bool {
    // Without the fast lookup, that reads the library's header.
    let pass = (!loader::has_fast_lookup()).then(|| UNLOADS.pass());
    !matches!(pass, Some(None)) && loader::object_at(address).is_some()
}

/// False if its bytes may hold an instruction that moves the stack pointer by an unknown amount.
fn has_fixed_frame(code: &Range<u64>, memory: &mut Reader) -> bool {
    let mut piece = [0; 1024];
    code.end - code.start <= MAX_CODE_BYTES
        && code.clone().step_by(piece.len() - 2).all(|start| {
            let length = piece.len().min((code.end - start) as usize);
            piece
                .get_mut(..length)
                .is_some_and(|piece| memory.copy(start, piece) && !arch::may_resize_frame(piece))
        })
}

/// What the call before a return address called, past any PLT stub.
fn callee_before(pc: u64, memory: &mut Reader) -> Option<Callee> {
    let callee = arch::callee(&memory.read(pc.wrapping_sub(arch::CALL_BYTES as u64))?, pc)?;
    let Callee::At(target) = callee else { return Some(callee) };
    let slot = arch::plt_slot(&memory.read(target)?, target);
    Some(Callee::At(slot.and_then(|slot| memory.read(slot)).unwrap_or(target)))
}
