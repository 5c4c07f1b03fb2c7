//! Decides about a tick that may have come in a page fault, where its context does not show that.
//!
//! It has, if no tick since the last signal was in user mode. That finds all only if every tick sends a signal. So they do
//! for a while, when the thread has system time that faults may explain.

use crate::base::arch::{DO_FAULTS_SHOW, WasInKernel};
use crate::base::os::clock::{Clock, tick_ns};
use crate::base::os::process;

const SINGLE_TICKS: u8 = 128;
/// Fewer between two signals take no time to speak of, and may be the handler's own.
const MANY_FAULTS: u16 = 16;

/// The counts keep only their low bits.
pub struct FaultTicks {
    /// Once a tick has been in doubt: those that had found the thread in user mode by the last signal.
    user_ticks: Option<u8>,
    /// For how many more signals the timer fires at every tick.
    single_ticks: u8,
    /// The thread's page faults, when it was last asked for them.
    faults: u16,
}

impl FaultTicks {
    pub fn new() -> Self {
        Self { user_ticks: (!DO_FAULTS_SHOW).then_some(0), single_ticks: 0, faults: 0 }
    }

    pub fn wants_every_tick(&self) -> bool {
        self.single_ticks != 0
    }

    pub fn do_without_every_tick(&mut self) {
        self.single_ticks = 0;
    }

    /// For a signal of the calling thread's that ends `span_ns`. It `is_behind` if it has time that no sample explains.
    #[inline]
    pub fn was_in_kernel(&mut self, shown: WasInKernel, span_ns: u64, is_behind: bool) -> bool {
        if shown != WasInKernel::Perhaps && self.user_ticks.is_none() {
            return shown == WasInKernel::Yes;
        }
        let user_ticks = Clock::THREAD_USER_TICKS.now_ns().checked_div(tick_ns()).unwrap_or(0);
        let span_ticks = span_ns.checked_div(tick_ns()).unwrap_or(0);
        self.decide(shown, user_ticks as u8, span_ticks, || (!is_behind).then(process::page_faults)?)
    }

    /// `faults` gives None if they must be suspected anyway.
    fn decide(
        &mut self,
        shown: WasInKernel,
        user_ticks: u8,
        span_ticks: u64,
        faults: impl FnOnce() -> Option<u64>,
    ) -> bool {
        let in_user_mode = user_ticks.wrapping_sub(self.user_ticks.replace(user_ticks).unwrap_or(0));
        let is_doubtful = shown == WasInKernel::Perhaps;
        let is_fault = is_doubtful && in_user_mode == 0;
        let are_many = |now: u64| {
            (now as u16).wrapping_sub(core::mem::replace(&mut self.faults, now as u16)) >= MANY_FAULTS
        };
        let may_hide_fault =
            !is_fault && is_doubtful && u64::from(in_user_mode) < span_ticks && faults().is_none_or(are_many);
        self.single_ticks =
            if is_fault || may_hide_fault { SINGLE_TICKS } else { self.single_ticks.saturating_sub(1) };
        shown == WasInKernel::Yes || is_fault
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Of 100 ticks in faults, in a thread that also has 200 in system calls and 700 in its own loads and stores.
    fn found_and_signals(has_faults: bool) -> (usize, usize) {
        let (mut state, mut user_ticks, mut last, mut found, mut signals) =
            (FaultTicks::new(), 0_u8, 0, 0, 0);
        for tick in 1..=1000_u64 {
            let (is_call, is_fault) = ([2, 7].contains(&(tick % 10)), has_faults && tick % 10 == 5);
            user_ticks = user_ticks.wrapping_add((!is_call && !is_fault).into());
            if tick - last == 3 || state.wants_every_tick() {
                let shown = if is_call { WasInKernel::Yes } else { WasInKernel::Perhaps };
                let faults = || Some(u64::from(has_faults) * tick * 100);
                let was_in_kernel = state.decide(shown, user_ticks, tick - last, faults);
                assert!(was_in_kernel == is_call || is_fault);
                (last, found, signals) = (tick, found + usize::from(was_in_kernel && is_fault), signals + 1);
            }
        }
        (found, signals)
    }

    #[test]
    fn faults_are_found_among_system_calls() {
        assert!(found_and_signals(true).0 >= 98);
    }

    #[test]
    fn system_calls_alone_cost_no_more_signals() {
        assert_eq!(found_and_signals(false), (0, 333));
    }
}
