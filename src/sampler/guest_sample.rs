//! The handler's work for a thread that enters guests' profiles.

use super::guest::{Credit, Guest};
use super::lane;
use super::output::{State, for_format, with_thread};
use super::signals::{self, Origin};
use super::threads::{Current, Seat};
use crate::base::arch::Context;
use crate::base::os::process;
use crate::base::os::signal::Info;
use core::sync::atomic::Ordering::Relaxed;

/// Returns whether the signal came from one of the seat's perf events.
#[inline(never)]
pub fn on_signal(
    current: &mut Current,
    seat: &Seat,
    origin: Origin,
    info: &Info,
    context: &mut Context,
) -> bool {
    let ticks = if origin == Origin::GuestTick { info.expiries() } else { 0 };
    let (expiries, has_woken) = (seat.take_expiries(), seat.take_trap() || origin == Origin::GuestWait);
    if expiries == 0 && ticks == 0 && !has_woken {
        return false;
    }
    let cpu_ns = seat.weigh(expiries, ticks, context.was_in_kernel());
    let waited_ns = seat.waited_ns.swap(0, Relaxed);
    if let Some(guest) = seat.inside().filter(|guest| guest.is_open()) {
        let engine = if seat.has_perf() { &guest.totals.perf_starts } else { &guest.totals.timer_starts };
        engine.set(1);
        // For wall time the watcher gives the weights, and the CPU's signals only the stacks.
        let has_recorded = if !guest.is_wall() {
            guest.seen_ns.fetch_add(cpu_ns, Relaxed);
            guest.running.add(cpu_ns);
            record(current, guest, &guest.running, None, context)
        } else if has_woken {
            guest.waiting.add(waited_ns);
            record(current, guest, &guest.waiting, Some(State::Waiting), context)
        } else {
            cpu_ns != 0 && record(current, guest, &guest.running, Some(State::Running), context)
        };
        // Lets the host run. If a callback always outlasted the period, a signal would always be waiting.
        if let Some(signal) = seat.signal().filter(|_| has_recorded) {
            if !seat.has_perf() {
                signals::discard(signal, |origin| origin == Origin::GuestTick);
            } else if seat.take_expiries() != 0 {
                signals::discard(signal, |origin| origin == Origin::Perf);
            }
        }
    }
    if ticks != 0 {
        current.leave_primary_if_handled(&mut context.mask);
    }
    origin == Origin::Perf
}

/// Gives the whole periods of `credit` to the interrupted stack. Returns false if there were none.
fn record(
    current: &mut Current,
    guest: &Guest,
    credit: &Credit,
    state: Option<State>,
    context: &Context,
) -> bool {
    let samples = credit.take_periods(guest.period_ns());
    if samples == 0 {
        return false;
    }
    // SAFETY: this thread is inside, and has seen the guest open.
    let (setup, whose) = (unsafe { guest.setup() }, current.thread.whose(state));
    let mut stack = current.own.stack.reaching(context.sp());
    let outcome = lane::with_scratch(&mut current.own.lane, |frames, shortcuts| {
        let depth = setup.collect(context, &mut stack, frames, shortcuts)?;
        if depth == 0 {
            guest.totals.filtered.add(samples);
            return Some(());
        }
        let format = setup.shape.format;
        let name = if format.is_legacy() { [0; 2] } else { process::thread_name() };
        guest.add(setup.shape, for_format(with_thread(frames, depth, whose, name)?, format), samples)
    });
    if outcome.is_none() {
        // Something was busy, so the next sample gets the time.
        credit.add(samples * guest.period_ns());
    }
    true
}
