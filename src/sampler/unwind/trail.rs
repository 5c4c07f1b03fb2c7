//! The outer frames of the last walk, which the next one usually shares.
//!
//! Checking them reads the same stack words as walking them, but needs no rule, and no read waits for
//! another. Only frames with a simple rule in a permanent module are kept.

use super::Stack;
use super::guess::Frame;
use super::rule::Rule;

const MAX_STEPS: usize = 1024;

#[derive(Clone, Copy)]
struct Step {
    frame: Frame,
    rule: Rule,
    /// Whether the way from here to the root depends on this frame's frame pointer.
    needs_fp: bool,
}

/// All zeros is empty. It belongs to one lane.
#[repr(C)]
pub struct Trail {
    length: usize,
    /// How many steps still hold, and lie above the frame that the walk has reached.
    ahead: usize,
    fresh_length: usize,
    /// Root first.
    steps: [Step; MAX_STEPS],
    /// The latest unbroken run of this walk's own steps, leaf first.
    fresh: [Step; MAX_STEPS],
}

impl Trail {
    /// Begins a walk from `sp`, by finding how much of the trail the stack still holds.
    #[inline]
    pub fn check(&mut self, sp: u64, stack: &Stack) {
        let steps = self.steps.get(..self.length).unwrap_or_default();
        let leads_to_caller = |(caller, callee): &(&Step, &Step)| {
            let word_below = |distance: u64| stack.read_known(caller.frame.sp.wrapping_sub(distance));
            callee.frame.sp >= sp
                && word_below(8) == Some(caller.frame.pc)
                && (!caller.needs_fp
                    || callee.rule.fp_below() == 0
                    || word_below(callee.rule.fp_below()) == Some(caller.frame.fp))
        };
        self.ahead =
            steps.len().min(1 + steps.iter().zip(steps.iter().skip(1)).take_while(leads_to_caller).count());
        self.fresh_length = 0;
    }

    /// If the walk has reached the trail, returns the frames from this one to the root.
    #[inline(always)]
    pub fn rest_from(&mut self, frame: Frame) -> Option<impl ExactSizeIterator<Item = u64>> {
        loop {
            let steps @ [.., step] = self.steps.get(..self.ahead)? else { return None };
            if step.frame.sp >= frame.sp {
                let is_same = (step.frame.sp, step.frame.pc) == (frame.sp, frame.pc)
                    && (!step.needs_fp || step.frame.fp == frame.fp);
                return is_same.then(|| steps.iter().rev().map(|step| step.frame.pc));
            }
            self.ahead -= 1;
        }
    }

    /// Notes a frame of this walk. One that cannot be kept also rules out those inside it.
    #[inline(always)]
    pub fn note(&mut self, frame: Frame, rule: Rule, can_keep: bool) {
        match self.fresh.get_mut(self.fresh_length).filter(|_| can_keep) {
            Some(slot) => {
                *slot = Step { frame, rule, needs_fp: false };
                self.fresh_length += 1;
            }
            None => self.break_run(),
        }
    }

    pub fn break_run(&mut self) {
        self.fresh_length = 0;
    }

    /// Ends a walk that reached the root, by way of the trail or on its own.
    #[inline]
    pub fn finish(&mut self, has_joined: bool) {
        self.length = if has_joined { self.ahead } else { 0 };
        let mut caller_needs_fp =
            self.steps.get(self.length.wrapping_sub(1)).is_some_and(|step| step.needs_fp);
        let fresh = self.fresh.get(..self.fresh_length).unwrap_or_default();
        for (slot, step) in self.steps.iter_mut().skip(self.length).zip(fresh.iter().rev()) {
            caller_needs_fp = step.rule.is_from_fp() || caller_needs_fp && step.rule.fp_below() == 0;
            *slot = Step { needs_fp: caller_needs_fp, ..*step };
            self.length += 1;
        }
    }
}
