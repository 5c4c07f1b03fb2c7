//! Finds the frame pointer of a sleeping thread, for which the kernel tells only the stack pointer and the pc.
//!
//! The function's prologue says where it should be, unless the frame's size varies. Then it is a guess.

use super::Stack;
use crate::base::arch::{self, Callee, Frame};
use crate::base::cfi::{Saved, Tables};
use crate::base::os::gate::UNLOADS;
use crate::sampler::modules::loader;

/// `alloca` and arguments on the stack make a frame larger than its prologue says.
const MAX_EXTRA_BYTES: u64 = 256 << 10;
const MAX_CODE_BYTES: u64 = 256 << 10;

/// Returns the frame pointer, and whether it is certain. `address` is within the frame's call instruction.
#[cold]
pub fn find(frame: Frame, address: u64, tables: &Tables, stack: &mut Stack) -> Option<(u64, bool)> {
    let entry = tables.entry(address)?;
    let (row, _) = tables.row(&entry, address)?;
    let below_cfa =
        |saved: &Saved| if let Saved::At(offset) = saved { u64::from(offset.unsigned_abs()) } else { 0 };
    let lowest = frame.record_without_locals(row.saved.iter().map(below_cfa).max()?);
    let locals = stack.memory.read(entry.code.start).and_then(|code| arch::bytes_of_locals(&code));
    let expected = lowest.wrapping_add(locals.unwrap_or(0));
    let caller_at = |fp: u64, stack: &mut Stack| {
        let pc = Frame::from_record(fp, |address| stack.read(address))?.pc;
        // A return address in generated code is believed only where the prologue says that it is.
        let is_believed = fp == expected || is_in_module(pc);
        Some(is_believed.then(|| arch::callee_before(pc, |at, code| stack.memory.copy(at, code))).flatten())
    };
    if caller_at(expected, stack)?.is_some()
        && locals.is_some()
        && entry.code.end - entry.code.start <= MAX_CODE_BYTES
        && arch::has_fixed_frame(&entry.code, |at, code| stack.memory.copy(at, code))
    {
        return Some((expected, true));
    }
    // Search for a call of this function. Any other return address is stale, or belongs to an outer call.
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
    // Without the fast lookup, `object_at` reads the library's header, so `dlclose` must wait.
    let pass = (!loader::has_fast_lookup()).then(|| UNLOADS.pass());
    !matches!(pass, Some(None)) && loader::object_at(address).is_some()
}
