//! Follows the paths through code that has no unwind table, and keeps track of the stack pointer on each.
//!
//! Each `copy` fills a buffer with the code at an address, or returns false. A `budget` counts instructions.

use super::instruction::{Base, Effect, MAX_INSTRUCTION_BYTES, Slot, decode};
use super::{FP, PAGE, Rule, SP};

/// They take 6 KB of the stack.
const MAX_PATHS: usize = 160;
const WINDOW_BYTES: usize = 256;

/// How a function leaves its frame.
#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Exit {
    pub rule: Option<Rule>,
    /// If not, the way out may be a `switch`, or lie in the function after a call that never returns.
    pub is_sure: bool,
    /// It jumps through a pointer with the stack as it is, as a handler in an interpreter does.
    pub may_be_frameless: bool,
}

/// What the frame pointer holds.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Fp {
    Unchanged,
    Address(Slot),
    LoadedFrom(Slot),
    Unknown,
}

/// Its slots are relative to the two pointers as they were at the start.
#[derive(Clone, Copy)]
struct Path {
    pc: u64,
    sp: Option<Slot>,
    fp: Fp,
    saved_fp: Option<Slot>,
    /// The highest stack pointer at a call.
    highest_call: i32,
}

impl Path {
    fn at(pc: u64) -> Self {
        Self { pc, sp: Some(Slot::TOP), fp: Fp::Unchanged, saved_fp: None, highest_call: i32::MIN }
    }

    fn resolve(&self, slot: Slot) -> Option<Slot> {
        match (slot.base, self.fp) {
            (Base::Sp, _) => Some(self.sp?.plus(slot.offset)),
            (Base::Fp, Fp::Unchanged) => Some(slot),
            (Base::Fp, Fp::Address(address)) => Some(address.plus(slot.offset)),
            (Base::Fp, _) => None,
        }
    }

    fn apply(&mut self, effect: Effect) {
        match effect {
            Effect::SetSp(slot) => self.sp = slot.and_then(|slot| self.resolve(slot)),
            Effect::SetFp(slot) => self.fp = self.resolve(slot).map_or(Fp::Unknown, Fp::Address),
            Effect::StoreFp(slot) => self.store_fp(self.resolve(slot)),
            Effect::LoadFp(slot) => self.load_fp(self.resolve(slot)),
            Effect::PushFp => {
                self.sp = self.sp.map(|sp| sp.plus(-8));
                self.store_fp(self.sp);
            }
            Effect::PopFp => self.pop_fp(self.sp),
            Effect::Leave => self.pop_fp(self.resolve(Slot { base: Base::Fp, offset: 0 })),
            Effect::Call => self.highest_call = self.highest_call.max(self.sp_offset().unwrap_or(i32::MIN)),
            _ => {}
        }
    }

    fn store_fp(&mut self, slot: Option<Slot>) {
        if self.fp == Fp::Unchanged {
            self.saved_fp = self.saved_fp.or(slot);
        }
    }

    fn load_fp(&mut self, slot: Option<Slot>) {
        self.fp = match slot {
            None => Fp::Unknown,
            _ if slot == self.saved_fp => Fp::Unchanged,
            Some(slot) => Fp::LoadedFrom(slot),
        };
    }

    fn pop_fp(&mut self, slot: Option<Slot>) {
        self.load_fp(slot);
        self.sp = slot.map(|slot| slot.plus(8));
    }

    fn sp_offset(&self) -> Option<i32> {
        self.sp.filter(|sp| sp.base == Base::Sp).map(|sp| sp.offset)
    }

    /// If the return address is on top of the stack now.
    fn rule(&self) -> Option<Rule> {
        let cfa = self.sp?.plus(8);
        let fp_offset = match self.fp {
            Fp::Unchanged => None,
            Fp::LoadedFrom(slot) if slot.base == cfa.base => {
                Some(slot.offset.wrapping_sub(cfa.offset).into())
            }
            _ => return None,
        };
        Rule::simple(if cfa.base == Base::Sp { SP } else { FP }, cfa.offset.into(), -8, fp_offset)
    }
}

/// Searches from `pc` for the function's return.
pub fn find_exit(
    pc: u64,
    was_interrupted: bool,
    budget: usize,
    copy: impl FnMut(u64, &mut [u8]) -> bool,
) -> Exit {
    let mut exit = Exit { rule: None, is_sure: false, may_be_frameless: false };
    let start = Path { highest_call: if was_interrupted { i32::MIN } else { 0 }, ..Path::at(pc) };
    explore(start, budget, copy, |path, effect| {
        match (effect, path.sp_offset()) {
            (Effect::JumpThroughPointer, Some(0)) => exit.may_be_frameless = true,
            (Effect::JumpThroughPointer, _) => exit.rule = exit.rule.or(path.rule()),
            (Effect::Return | Effect::TailCall, offset) if path.rule().is_some() => {
                exit.is_sure = offset.is_none_or(|offset| offset > path.highest_call);
                exit.rule = exit.rule.filter(|_| !exit.is_sure).or(path.rule());
            }
            _ => {}
        }
        exit.is_sure
    });
    exit
}

/// False only if a call of `start` cannot get to `pc`, not even by tail calls.
pub fn may_reach(start: u64, pc: u64, budget: usize, copy: impl FnMut(u64, &mut [u8]) -> bool) -> bool {
    !explore(Path::at(start), budget, copy, |path, effect| {
        path.pc == pc || matches!(effect, Effect::TailCall | Effect::JumpThroughPointer)
    })
}

/// How far the return address is above the stack pointer, when a call of `start` has got to `pc`.
pub fn depth_at(start: u64, pc: u64, budget: usize, copy: impl FnMut(u64, &mut [u8]) -> bool) -> Option<u32> {
    let mut offset = None;
    explore(Path::at(start), budget, copy, |path, _| {
        offset = path.sp_offset().filter(|_| path.pc == pc);
        path.pc == pc
    });
    u32::try_from(offset?.checked_neg()?).ok()
}

/// Shows `is_goal` each instruction before it takes effect. Returns whether all paths ended without a goal.
#[inline(never)]
fn explore(
    start: Path,
    mut budget: usize,
    mut copy: impl FnMut(u64, &mut [u8]) -> bool,
    mut is_goal: impl FnMut(&Path, Effect) -> bool,
) -> bool {
    let mut window = Window { start: 0, length: 0, bytes: [0; WINDOW_BYTES] };
    // Those that are done stay, so that no target is followed twice.
    let (mut paths, mut count, mut done, mut is_complete) = ([start; MAX_PATHS], 1, 0, true);
    while let Some(mut path) = paths.get(done).copied().filter(|_| done < count) {
        done += 1;
        loop {
            let decoded = window.code_at(path.pc, &mut copy).and_then(decode);
            is_complete &= decoded.is_some();
            let (length, effect) = decoded.unwrap_or((0, Effect::Trap));
            if is_goal(&path, effect) || budget == 0 {
                return false;
            }
            budget -= 1;
            path.pc = path.pc.wrapping_add(length as u64);
            path.apply(effect);
            if let Effect::Jump(distance) | Effect::Branch(distance) = effect {
                let pc = path.pc.wrapping_add_signed(distance.into());
                if !paths.iter().take(count).any(|other| other.pc == pc) {
                    match paths.get_mut(count) {
                        Some(free) => (*free, count) = (Path { pc, ..path }, count + 1),
                        None => is_complete = false,
                    }
                }
            }
            if let Effect::Jump(_)
            | Effect::TailCall
            | Effect::JumpThroughPointer
            | Effect::Return
            | Effect::Trap = effect
            {
                break;
            }
        }
    }
    is_complete
}

struct Window {
    start: u64,
    length: usize,
    bytes: [u8; WINDOW_BYTES],
}

impl Window {
    fn code_at(&mut self, pc: u64, copy: &mut impl FnMut(u64, &mut [u8]) -> bool) -> Option<&[u8]> {
        if pc < self.start || pc - self.start >= self.length.saturating_sub(MAX_INSTRUCTION_BYTES) as u64 {
            // The next page may be unmapped.
            let in_page = WINDOW_BYTES.min(PAGE - pc as usize % PAGE);
            let fills = |&length: &usize| self.bytes.get_mut(..length).is_some_and(|bytes| copy(pc, bytes));
            self.length = [WINDOW_BYTES, in_page].into_iter().find(fills).unwrap_or(0);
            self.start = pc;
        }
        self.bytes.get((pc - self.start) as usize..self.length)
    }
}
