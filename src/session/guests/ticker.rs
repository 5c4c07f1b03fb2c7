//! The thread that measures wall time inside guests. It lives for as long as some thread's seat is watched.
//!
//! Each look credits the time since the last to what it sees. A running thread's next sample takes that.
//! A sleeping one is left asleep, with a trap where it will go on, unless the guest's engine signals sleepers.

use super::seats;
use crate::error::Error;
use crate::sampler::guest::Guest;
use crate::sampler::os::clock::Clock;
use crate::sampler::os::process;
use crate::sampler::os::signal;
use crate::sampler::signals;
use crate::sampler::threads::sources::random_up_to;
use crate::sampler::threads::{Seat, registry};
use crate::session::service;
use std::mem::replace;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};

/// It notices this soon that it has other work, or none.
const LONGEST_REST_NS: u64 = 20_000_000;

static IS_RUNNING: AtomicBool = AtomicBool::new(false);

/// Call it after a seat has asked to be watched.
pub(super) fn start() -> Result<(), Error> {
    if IS_RUNNING.swap(true, SeqCst) {
        return Ok(());
    }
    service::spawn(c"sigprof", 256 << 10, run).map(drop).inspect_err(|_| IS_RUNNING.store(false, SeqCst))
}

pub(super) fn after_fork() {
    IS_RUNNING.store(false, SeqCst);
}

fn run() {
    let shortest_ns = || seats().filter_map(Seat::watch_ns).min();
    let mut looked_at = Clock::MONOTONIC.now_ns();
    loop {
        let Some(period_ns) = shortest_ns().map(|ns| ns.min(LONGEST_REST_NS)) else {
            // A seat asks first and then checks the flag, so one of us sees the other.
            IS_RUNNING.store(false, SeqCst);
            if shortest_ns().is_none() || IS_RUNNING.swap(true, SeqCst) {
                return;
            }
            continue;
        };
        // At random, so that it does not keep step with the host's own timers.
        process::sleep(period_ns / 2 + random_up_to(period_ns));
        let now = Clock::MONOTONIC.now_ns();
        let elapsed_ns = now - replace(&mut looked_at, now);
        for thread in registry::all() {
            if let Some((seat, guest)) = thread.seat().and_then(|seat| Some((seat, seat.inside()?)))
                && guest.is_wall()
            {
                signal::with_all_blocked(|_| look(thread.tid(), seat, guest, elapsed_ns));
            }
        }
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
