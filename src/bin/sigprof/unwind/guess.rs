//! Finds the likely caller of a frame that has no unwind table.

use super::modules::{Code, ModuleOffset, Modules};
use super::stack::Stack;
use crate::base::arch::{Callee, Registers};

const MAX_FRAME_BYTES: u64 = 1 << 20;
const MAX_SCANNED_WORDS: u64 = 512;
/// A function that needs no frame is seldom longer.
const FRAMELESS_BYTES: u64 = 4096;

/// One sample's view of its process.
pub struct Process<'a, 'c> {
    pub modules: &'a mut Modules,
    pub stack: Stack<'a>,
    pub find: &'a dyn Fn(u64) -> Option<Code<'c>>,
}

impl Process<'_, '_> {
    /// A return address may be just past the end of its mapping.
    pub fn site(&mut self, pc: u64, was_interrupted: bool) -> Option<ModuleOffset> {
        self.modules.site((self.find)(pc.wrapping_sub((!was_interrupted).into()))?, pc)
    }

    fn callee(&mut self, return_address: u64) -> Option<Callee> {
        let site = self.site(return_address, false)?;
        self.modules.callee(site)
    }

    /// An interrupted function may have pushed nothing, or only the frame pointer.
    pub fn caller_at_top(&mut self, frame: &Registers, is_go: bool) -> Option<Registers> {
        let has_pushed_fp = self.stack.read(frame.sp())? == frame.fp();
        let slot = frame.sp().checked_add(if has_pushed_fp { 8 } else { 0 })?;
        let pc = self.stack.read(slot)?;
        // A Go frame often ends in a word left by an earlier call, but its calls go through no stubs.
        if let (Callee::At(start), true) = (self.callee(pc)?, is_go) {
            (self.site(frame.pc(), true)?.offset.wrapping_sub(start) < FRAMELESS_BYTES).then_some(())?;
        }
        Some(registers(pc, slot.checked_add(8)?, frame.fp()))
    }

    pub fn caller_by_frame_pointer(&mut self, frame: &Registers, is_go: bool) -> Option<Registers> {
        let sp = frame.fp().checked_add(16).filter(|_| is_frame_above(frame.fp(), frame.sp()))?;
        let (fp, pc) = (self.stack.read(frame.fp())?, self.stack.read(sp - 8)?);
        // A chain that goes on is proof enough, and the only one for generated code.
        let is_likely = pc != 0
            && self.stack.read(pc).is_none()
            && (is_go || is_frame_above(fp, sp) || self.callee(pc).is_some());
        is_likely.then(|| registers(pc, sp, fp))
    }

    pub fn caller_by_scanning(&mut self, frame: &Registers) -> Option<Registers> {
        for slot in (0..MAX_SCANNED_WORDS).map(|word| (frame.sp() & !7).wrapping_add(8 * word)) {
            let pc = self.stack.read(slot)?;
            if self.callee(pc).is_some() {
                return Some(registers(pc, slot.checked_add(8)?, frame.fp()));
            }
        }
        None
    }
}

fn is_frame_above(fp: u64, sp: u64) -> bool {
    fp.is_multiple_of(8) && fp.wrapping_sub(sp) < MAX_FRAME_BYTES
}

fn registers(pc: u64, sp: u64, fp: u64) -> Registers {
    let mut registers = Registers::of_sleeper(pc, sp);
    registers.reset(pc, sp, fp);
    registers
}
