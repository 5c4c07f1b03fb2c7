//! framehop does not show its rules, so this finds one out by unwinding a made-up frame.

use super::{FP, Rule, SP};
use framehop::x86_64::{CacheX86_64, UnwindRegsX86_64, UnwinderX86_64};
use framehop::{FrameAddress, MustNotAllocateDuringUnwind, Unwinder as _};

pub type FramehopUnwinder<Section> = UnwinderX86_64<Section, MustNotAllocateDuringUnwind>;
pub type FramehopCache = CacheX86_64<MustNotAllocateDuringUnwind>;

/// So far apart that an address shows which of the two it was computed from.
const MADE_UP_SP: u64 = 1 << 32;
const MADE_UP_FP: u64 = 1 << 40;

/// None if framehop finds no row for `address`, or the row is no simple rule.
///
/// The row must use no expression, which framehop would evaluate without limit. Its CFA must be based on
/// the stack or frame pointer, since framehop silently replaces any other by a frame-pointer guess.
pub fn framehop_rule<Section: core::ops::Deref<Target = [u8]>>(
    unwinder: &FramehopUnwinder<Section>,
    cache: &mut FramehopCache,
    address: u64,
) -> Option<Rule> {
    let mut unwind = |address: FrameAddress| {
        let mut registers = UnwindRegsX86_64::new(0, MADE_UP_SP, MADE_UP_FP);
        // Each word of the made-up stack is the complement of its address, which shows where a value came from.
        let pc = unwinder.unwind_frame(address, &mut registers, cache, &mut |slot| Ok(!slot)).ok()?;
        Some((pc, registers.sp(), registers.bp()))
    };
    // Without a row, framehop guesses one way for an interrupted frame and another way for a caller.
    let as_interrupted = unwind(FrameAddress::from_instruction_pointer(address))?;
    let as_caller = unwind(FrameAddress::from_return_address(address.wrapping_add(1))?)?;
    let (pc, cfa, fp) = Some(as_caller).filter(|&it| it == as_interrupted)?;
    let Some(pc) = pc else { return Some(Rule::ROOT) };
    let (base, start) = if cfa >= MADE_UP_FP { (FP, MADE_UP_FP) } else { (SP, MADE_UP_SP) };
    let offset = |word: u64| (!word).wrapping_sub(cfa) as i64;
    Rule::simple(base, cfa.wrapping_sub(start) as i64, offset(pc), (fp != MADE_UP_FP).then(|| offset(fp)))
}
