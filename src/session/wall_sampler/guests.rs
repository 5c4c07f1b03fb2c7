//! Wall time inside guests' profiles.
//!
//! Each look credits the time since the last to what it sees. A running thread's next sample takes that.
//! A sleeping one is left asleep, with a trap where it will go on, unless the guest's engine signals sleepers.

use crate::base::os::clock::Clock;
use crate::base::os::{process, signal};
use crate::sampler::guest::{self, Guest};
use crate::sampler::signals;
use crate::sampler::sources::random_up_to;
use crate::sampler::threads::{GuestState, registry};
use std::mem::replace;
use std::sync::atomic::Ordering::Relaxed;

/// It notices this soon that a guest has a shorter period.
const LONGEST_PERIOD_NS: u64 = 20_000_000;

/// None unless some guest measures wall time.
pub(super) fn period_ns() -> Option<u64> {
    guest::in_use()
        .filter(|guest| guest.is_wall())
        .map(|guest| guest.period_ns().min(LONGEST_PERIOD_NS))
        .min()
}

/// On the monotonic clock, or 0 while there is no guest to look at. Only the wall sampler has one.
#[derive(Default)]
pub(super) struct Looks {
    last_ns: u64,
    next_ns: u64,
}

impl Looks {
    /// Returns when to call it again.
    pub fn look_if_due(&mut self) -> Option<u64> {
        let Some(period_ns) = period_ns() else {
            *self = Self::default();
            return None;
        };
        let now = Clock::MONOTONIC.now_ns();
        if self.next_ns == 0 {
            // A random first period is fair to a profile that is shorter than a whole one.
            self.next_ns = now + random_up_to(period_ns);
            self.last_ns = self.next_ns.saturating_sub(period_ns);
        } else if now >= self.next_ns {
            let elapsed_ns = now - replace(&mut self.last_ns, now);
            // At random, so that it does not keep step with the host's own timers.
            self.next_ns = now + period_ns / 2 + random_up_to(period_ns);
            for thread in registry::all() {
                if let Some((state, guest)) = thread.guest_state().and_then(|it| Some((it, it.inside()?)))
                    && guest.is_wall()
                {
                    look(thread.tid(), state, guest, elapsed_ns);
                }
            }
        }
        Some(self.next_ns)
    }
}

fn look(tid: i32, state: &GuestState, guest: &Guest, elapsed_ns: u64) {
    let Some(cpu_ns) = Clock::of_thread(tid).try_now_ns().filter(|_| tid != 0) else { return };
    guest.seen_ns.fetch_add(elapsed_ns, Relaxed);
    let has_run = state.last_cpu_ns.swap(cpu_ns, Relaxed) != cpu_ns;
    if !has_run && state.has_trap() {
        state.waited_ns.fetch_add(elapsed_ns, Relaxed);
        return;
    }
    // After a change of user, the file cannot be read.
    let syscall = process::read_thread_file(tid, b"syscall", |line| Some(process::sleeper_in(line)));
    let address = syscall.flatten().map(|(pc, _)| pc);
    if address.is_none() && (has_run || syscall.is_some()) {
        return guest.running.add(elapsed_ns);
    }
    if guest.signals_sleepers() {
        state.waited_ns.fetch_add(elapsed_ns, Relaxed);
        if let Some(signal) = state.signal().filter(|_| state.is_inside(guest)) {
            signal::send_like_timer(tid, signal, signals::GUEST_WAIT);
        }
    } else if let Some(address) = address {
        if state.has_trap() && state.trap_address.load(Relaxed) == address {
            state.waited_ns.fetch_add(elapsed_ns, Relaxed);
        } else {
            state.waited_ns.store(elapsed_ns, Relaxed);
            state.set_trap(tid, address);
        }
    }
}
