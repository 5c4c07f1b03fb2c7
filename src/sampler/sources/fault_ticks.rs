//! Decides about a tick that may have come in a page fault, where its context does not show that.
//!
//! It has, if no tick since the last signal was in user mode. That finds all only if every tick sends a signal. So they do
//! for a while, when the thread has system time that faults may explain.

use crate::base::arch::{DO_FAULTS_SHOW, WasInKernel};
use crate::base::os::clock::{Clock, tick_ns};
use crate::base::os::process;
use core::mem::replace;

const SINGLE_TICKS: u8 = 128;
/// For each tick. Fewer take no time to speak of.
const MANY_FAULTS: u32 = 8;

/// The counts keep only their low bits.
pub struct FaultTicks {
    /// Once a tick has been in doubt: those that had found the thread in user mode by the last signal.
    user_ticks: Option<u8>,
    /// For how many more signals the timer fires at every tick.
    single_ticks: u8,
    /// The ticks that the last signal stood for.
    span_ticks: u16,
    /// The thread's page faults when it was last asked for them, and the ticks since then.
    asked: (u32, u16),
}

/// What else says whether faults may be hiding among the ticks.
#[derive(Clone, Copy)]
pub enum Hint {
    /// The timer's rate is not to change.
    Ignore,
    /// The thread has time that no sample explains.
    Suspect,
    Ask,
}

impl FaultTicks {
    pub fn new() -> Self {
        Self { user_ticks: (!DO_FAULTS_SHOW).then_some(0), single_ticks: 0, span_ticks: 0, asked: (0, 0) }
    }

    pub fn wants_every_tick(&self) -> bool {
        self.single_ticks != 0
    }

    /// For a signal of the calling thread's that ends `span_ns`.
    #[inline]
    pub fn was_in_kernel(&mut self, shown: WasInKernel, span_ns: u64, hint: Hint) -> bool {
        if shown != WasInKernel::Perhaps && self.user_ticks.is_none() {
            return shown == WasInKernel::Yes;
        }
        let user_ticks = Clock::THREAD_USER_TICKS.now_ns().checked_div(tick_ns()).unwrap_or(0);
        let span_ticks = span_ns.checked_div(tick_ns()).unwrap_or(0).min(u16::MAX.into());
        self.decide(shown, user_ticks as u8, span_ticks as u16, hint, process::page_faults)
    }

    fn decide(
        &mut self,
        shown: WasInKernel,
        user_ticks: u8,
        span_ticks: u16,
        hint: Hint,
        faults: impl FnOnce() -> Option<u64>,
    ) -> bool {
        let in_user_mode = user_ticks.wrapping_sub(self.user_ticks.replace(user_ticks).unwrap_or(0));
        let is_doubtful = shown == WasInKernel::Perhaps;
        let is_fault = is_doubtful && in_user_mode == 0;
        // The first span of a new length is shorter than it says.
        let is_whole = replace(&mut self.span_ticks, span_ticks) == span_ticks;
        let may_hide_fault = is_doubtful && u16::from(in_user_mode) < span_ticks;
        self.asked.1 = self.asked.1.saturating_add(span_ticks);
        let wants_every_tick = match hint {
            Hint::Ignore => false,
            Hint::Suspect => is_fault || may_hide_fault,
            Hint::Ask => {
                is_fault || may_hide_fault && is_whole && faults().is_none_or(|now| self.are_many(now as u32))
            }
        };
        self.single_ticks = match hint {
            Hint::Ignore => 0,
            _ if wants_every_tick => SINGLE_TICKS,
            _ => self.single_ticks.saturating_sub(1),
        };
        shown == WasInKernel::Yes || is_fault
    }

    fn are_many(&mut self, faults: u32) -> bool {
        let (earlier, ticks) = replace(&mut self.asked, (faults, 0));
        faults.wrapping_sub(earlier) >= MANY_FAULTS * u32::from(ticks)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Of 100 ticks in faults, in a thread that also has 200 in system calls and 700 in its own loads and stores.
    fn found_and_signals(faults_a_tick: u64) -> (usize, usize) {
        let has_faults = faults_a_tick > 1;
        let (mut state, mut user_ticks, mut last, mut found, mut signals) =
            (FaultTicks::new(), 0_u8, 0, 0, 0);
        for tick in 1..=1000_u64 {
            let (is_call, is_fault) = ([2, 7].contains(&(tick % 10)), has_faults && tick % 10 == 5);
            user_ticks = user_ticks.wrapping_add((!is_call && !is_fault).into());
            if tick - last == 3 || state.wants_every_tick() {
                let shown = if is_call { WasInKernel::Yes } else { WasInKernel::Perhaps };
                let faults = || Some(faults_a_tick * tick);
                let was_in_kernel = state.decide(shown, user_ticks, (tick - last) as u16, Hint::Ask, faults);
                assert!(was_in_kernel == is_call || is_fault);
                (last, found, signals) = (tick, found + usize::from(was_in_kernel && is_fault), signals + 1);
            }
        }
        (found, signals)
    }

    #[test]
    fn faults_are_found_among_system_calls() {
        assert!(found_and_signals(100).0 >= 98);
    }

    #[test]
    fn system_calls_with_a_few_faults_cost_no_more_signals() {
        assert_eq!(found_and_signals(1), (0, 333));
    }
}
