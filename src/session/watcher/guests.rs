//! Wall time inside guests' profiles.
//!
//! Each look credits the time since the last to what it sees. A running thread's next sample takes that.
//! A sleeping one is left asleep, with a trap where it will go on, unless the guest's engine signals sleepers.

use crate::base::os::clock::Clock;
use crate::base::os::{process, signal};
use crate::sampler::guest::{self, Guest};
use crate::sampler::signals;
use crate::sampler::threads::sources::random_up_to;
use crate::sampler::threads::{Seat, registry};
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

/// On the monotonic clock, or 0 while there is no guest to look at. Only the watcher has one.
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
                if let Some((seat, guest)) = thread.seat().and_then(|seat| Some((seat, seat.inside()?)))
                    && guest.is_wall()
                {
                    look(thread.tid(), seat, guest, elapsed_ns);
                }
            }
        }
        Some(self.next_ns)
    }
}

fn look(tid: i32, seat: &Seat, guest: &Guest, elapsed_ns: u64) {
    let Some(cpu_ns) = Clock::of_thread(tid).try_now_ns().filter(|_| tid != 0) else { return };
    guest.seen_ns.fetch_add(elapsed_ns, Relaxed);
    let has_run = seat.last_cpu_ns.swap(cpu_ns, Relaxed) != cpu_ns;
    if !has_run && seat.has_trap() {
        seat.waited_ns.fetch_add(elapsed_ns, Relaxed);
        return;
    }
    // After a change of user, the file cannot be read.
    let state = process::read_thread_file(tid, b"syscall", |line| Some(process::sleeper_in(line)));
    let address = state.flatten().map(|(pc, _)| pc);
    if address.is_none() && (has_run || state.is_some()) {
        return guest.running.add(elapsed_ns);
    }
    if guest.signals_sleepers() {
        seat.waited_ns.fetch_add(elapsed_ns, Relaxed);
        if let Some(signal) = seat.signal().filter(|_| seat.is_inside(guest)) {
            signal::send_like_timer(tid, signal, signals::GUEST_WAIT);
        }
    } else if let Some(address) = address {
        if seat.has_trap() && seat.trap_address.load(Relaxed) == address {
            seat.waited_ns.fetch_add(elapsed_ns, Relaxed);
        } else {
            seat.waited_ns.store(elapsed_ns, Relaxed);
            seat.set_trap(tid, address);
        }
    }
}
