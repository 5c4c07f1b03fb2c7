//! The walk from the sampled instruction towards the root of its stack.

use super::arch::PERF_REGISTERS;
use super::guess::Process;
use super::module::Step;
use super::modules::{Code, Modules};
use super::stack::Stack;
use crate::base::arch::{Context, PC, REGISTER_COUNT, Registers, SP};
use crate::base::cfi::{Row, Saved};

/// As many as fit in the largest copy of a stack. A damaged table can lead in a circle.
const MAX_FRAMES: usize = 8192;

/// Keeps the tables of the files that it meets, and the rules that it learns. It serves any number of processes.
#[derive(Default)]
pub struct Unwinder {
    modules: Modules,
    walk: Walk,
}

#[derive(Default)]
pub struct Walk {
    /// Leaf first. Each address is within its instruction, so a caller's is one less than its return address.
    pub frames: Vec<u64>,
    pub is_whole: bool,
    /// The index of the first caller that was found without a table.
    pub guessed_from: Option<usize>,
}

impl Unwinder {
    /// `register` takes a number from `asm/perf_regs.h`, `stack` begins at the stack pointer, and `find` gives the
    /// mapping that holds an address.
    pub fn unwind<'c>(
        &mut self,
        register: impl Fn(u32) -> Option<u64>,
        stack: &[u8],
        find: impl Fn(u64) -> Option<Code<'c>>,
    ) -> &Walk {
        let mut registers = Registers::all([0; REGISTER_COUNT]);
        for (number, perf_number) in PERF_REGISTERS.into_iter().enumerate() {
            registers.set(number, register(perf_number));
        }
        let stack = Stack { start: registers.sp(), bytes: stack };
        let mut process = Process { modules: &mut self.modules, stack, find: &find };
        self.walk.frames.clear();
        self.walk.guessed_from = None;
        self.walk.is_whole = registers.get(PC).is_some() && self.walk.run(registers, &mut process).is_some();
        &self.walk
    }
}

impl Walk {
    /// None if it does not reach the root.
    fn run(&mut self, mut frame: Registers, process: &mut Process) -> Option<()> {
        let (stack, mut was_interrupted) = (process.stack, true);
        while self.frames.len() < MAX_FRAMES {
            let site = process.site(frame.pc(), was_interrupted);
            let step = site.map_or(&Step::NoTable, |site| process.modules.step(site, was_interrupted));
            let is_signal = matches!(step, Step::SignalReturn | Step::Row { is_signal_frame: true, .. });
            let made_call = !was_interrupted && !is_signal;
            self.frames.push(frame.pc().wrapping_sub(made_call.into()));
            let caller = match step {
                Step::Root => return Some(()),
                Step::Row { row, .. } if row.saved[PC] == Saved::Undefined => return Some(()),
                Step::Row { row, .. } => caller_by_row(row, &frame, stack)?,
                Step::SignalReturn => Context::registers_at(frame.sp(), |address| stack.read(address))?,
                Step::Go if frame.fp() == 0 && made_call => return Some(()),
                Step::Go => (was_interrupted.then(|| process.caller_at_top(&frame, true)).flatten())
                    .or_else(|| process.caller_by_frame_pointer(&frame, true))?,
                Step::NoTable => {
                    let caller = (was_interrupted.then(|| process.caller_at_top(&frame, false)).flatten())
                        .or_else(|| process.caller_by_frame_pointer(&frame, false))
                        .or_else(|| process.caller_by_scanning(&frame))?;
                    self.guessed_from.get_or_insert(self.frames.len());
                    caller
                }
            };
            let has_moved = (caller.pc(), caller.sp()) != (frame.pc(), frame.sp());
            (has_moved && caller.pc() != 0 && caller.get(SP).is_some()).then_some(())?;
            (frame, was_interrupted) = (caller, is_signal);
        }
        None
    }
}

fn caller_by_row(row: &Row, frame: &Registers, stack: Stack) -> Option<Registers> {
    let mut caller = row.caller(frame, &mut |address| stack.read(address)).ok()?;
    // An epilogue's table still gives the slots of the registers that it has popped, and the copy lacks those.
    if frame.sp() == stack.start {
        for (number, &saved) in row.saved.iter().enumerate() {
            if matches!(saved, Saved::At(offset) if caller.sp().wrapping_add_signed(offset.into()) < stack.start)
            {
                caller.set(number, frame.get(number));
            }
        }
    }
    Some(caller)
}
