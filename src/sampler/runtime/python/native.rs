//! The native stack that a thread's Python frames go into.

use super::interpreter::Interpreter;

/// Leaf first.
#[derive(Clone, Copy)]
pub struct Native<'a> {
    pub frames: &'a [u64],
    /// Of each frame. What lies between one and the next belongs to the first.
    pub stack_pointers: &'a [u64],
    pub is_whole: bool,
}

impl<'a> Native<'a> {
    /// Each frame with its stack pointer.
    pub fn places(self) -> impl Iterator<Item = (u64, u64)> + 'a {
        self.frames.iter().copied().zip(self.stack_pointers.iter().copied())
    }

    pub fn holds(self, index: usize, address: u64) -> bool {
        matches!(self.stack_pointers.get(index..), Some(&[low, high, ..]) if (low..high).contains(&address))
    }

    /// The first frame from `start` on that holds the address.
    pub fn holder(self, start: usize, address: u64) -> Option<usize> {
        (start..self.frames.len()).find(|&index| self.holds(index, address))
    }

    /// Whether the address is in a frame, or near enough to be in one that the walk did not reach.
    pub fn may_hold(self, address: u64, is_on_stack: bool) -> bool {
        const NEAR_BYTES: u64 = 64 << 10;
        let is_beyond = |&last: &u64| address >= last && (is_on_stack || address - last < NEAR_BYTES);
        self.holder(0, address).is_some()
            || !self.is_whole && self.stack_pointers.last().is_some_and(is_beyond)
    }

    /// Whether the leaf is the interpreter's loop, or code of the interpreter's that the loop has called.
    pub fn is_in_eval(self, interpreter: &Interpreter) -> bool {
        self.frames
            .iter()
            .take_while(|&&frame| interpreter.has(frame))
            .any(|&frame| interpreter.is_eval(frame))
    }

    /// An address in the next call of the loop that lies further out than `anchor`.
    pub fn next_eval(self, interpreter: &Interpreter, anchor: u64) -> u64 {
        let outer = || self.places().filter(|&(_, sp)| sp > anchor);
        let found = outer().find(|&(frame, _)| interpreter.is_eval(frame));
        found.or_else(|| outer().find(|&(frame, _)| interpreter.has(frame))).map_or(u64::MAX, |(_, sp)| sp)
    }
}
