//! The signal handler. It runs with every signal blocked.

use super::counting::lent;
use super::delivery::forward::{forward, is_forwarded};
use super::delivery::overtaking;
use super::lane::{self, Sample};
use super::output::State;
use super::run::{Measure, RUN};
use super::signals::{self, Origin, actions};
use super::threads::{Current, Thread, discovery, registry, sources};
use super::totals::TOTALS;
use super::{events, expiry, guest_sample, saving};
use crate::base::arch::{self, Context};
use crate::base::os::process;
use crate::base::os::signal::{self, Info, bit};

/// # Safety
/// Only the kernel calls it, or another handler with the kernel's arguments.
pub unsafe extern "C" fn handle(signal: i32, info: *mut Info, context: *mut Context) {
    // SAFETY: both are in this thread's signal frame.
    unsafe {
        if info.is_null() || context.as_ref().is_none_or(is_forwarded) {
            return;
        }
        (*context).allow_unaligned_access();
        // A handler that replaced ours and calls it may have left signals open.
        let is_chained = Context::restorer(context) != arch::signal_restorer();
        let mask = is_chained.then(|| signal::set_mask(u64::MAX));
        let next = respond(signal, &*info, &mut *context);
        mask.map(signal::set_mask);
        // Nothing here needs dropping.
        match next {
            Next::Return => {}
            Next::Forward => forward(signal, info, context, bit(signals::spare()) & !bit(signal)),
            Next::MakeAmends => overtaking::make_amends(&mut *context),
        }
    }
}

/// What is left to do on the stack that the signal came on.
enum Next {
    Return,
    Forward,
    MakeAmends,
}

#[inline]
fn respond(signal: i32, details: &Info, interrupted: &mut Context) -> Next {
    let origin = Origin::of(details);
    let (mut is_held_back, mut is_after_hosts_event) = (false, false);
    if let Some(thread) = find_thread(origin, details, interrupted) {
        let stack = thread.stack_to_leave_for(&raw const *interrupted as usize);
        let work = || match (thread.enter(), origin) {
            (None, _) => {}
            (Some(mut current), Origin::Host) => {
                is_held_back = current.yield_signal(signal, &mut interrupted.mask)
            }
            (Some(mut current), _) => is_after_hosts_event = take(&mut current, origin, details, interrupted),
        };
        // SAFETY: only this thread uses our stack, and nothing is on it while the thread runs elsewhere.
        unsafe { arch::on_stack(stack, work) };
    }
    if is_held_back {
        signals::make_pending_again(details);
    }
    match origin {
        Origin::Host if !is_held_back => Next::Forward,
        _ if is_after_hosts_event && signals::uses_traps() && interrupted.was_waiting() => Next::MakeAmends,
        _ => Next::Return,
    }
}

/// This still runs on the interrupted stack, which may be nearly full.
#[inline]
fn find_thread(origin: Origin, info: &Info, context: &Context) -> Option<&'static Thread> {
    match origin {
        Origin::Perf | Origin::Tick | Origin::GuestTick | Origin::GuestWait => {
            Thread::above(&context.stack).or_else(|| find_by_id(info))
        }
        Origin::Invitation | Origin::Watchdog => find_or_adopt(),
        Origin::Host => actions::is_claimed(info.signal).then(registry::current)?,
    }
}

/// After a trap it makes no system call, which might be the event.
#[cold]
fn find_by_id(info: &Info) -> Option<&'static Thread> {
    let tid = signals::trapped_thread(info).unwrap_or_else(process::tid);
    registry::of_tid(tid).or_else(|| lent::exists(tid).then(find_or_adopt)?)
}

#[cold]
fn find_or_adopt() -> Option<&'static Thread> {
    registry::current().or_else(|| registry::bind(RUN.is_running().then(registry::claim)??, true))
}

/// Takes a signal of ours. Returns whether it may have followed a counted event of the host's.
#[inline]
fn take(current: &mut Current, origin: Origin, info: &Info, context: &mut Context) -> bool {
    let seat = current.thread.seat();
    let is_seats = seat.is_some_and(|seat| guest_sample::on_signal(current, seat, origin, info, context))
        || origin.is_guests();
    // Asking takes system calls, which may be what is counted. `events` asks when that is safe.
    if RUN.has_expired() || RUN.measure() != Measure::Events && RUN.is_overdue() {
        expiry::on_signal(current, &mut context.mask);
        return true;
    }
    match RUN.measure() {
        Measure::Events if !is_seats => return events::on_signal(current, origin, info, context),
        // The event's own signal may have merged with this one.
        Measure::Events if current.thread.is_in_run() => {
            return events::on_signal(current, Origin::Perf, info, context);
        }
        _ if !is_seats => sample(current, origin, info, context),
        _ => {}
    }
    false
}

#[inline]
fn sample(current: &mut Current, origin: Origin, info: &Info, context: &mut Context) {
    // A stack that turns up later was set by a raw system call, as its handlers may be.
    let may_hide_stack = !current.thread.is_in_run();
    let samples = match origin {
        Origin::Invitation | Origin::Watchdog => welcome(current, origin, context),
        _ if !current.thread.is_in_run() => return,
        Origin::Perf => current.weigh_perf(),
        _ if RUN.signals_sleepers() => {
            current.leave_primary_if_handled(&mut context.mask);
            discovery::on_tick(RUN.period_ns());
            current.weigh_elapsed()
        }
        _ => {
            let expiries = info.expiries();
            discovery::on_tick(expiries * RUN.period_ns());
            let samples = current.weigh_tick(expiries, context.was_in_kernel(), !discovery::needs_ticks());
            current.leave_primary_if_handled(&mut context.mask);
            samples
        }
    };
    if let Some(ours) = current.replace_alternate_stack(&context.stack, may_hide_stack) {
        context.stack = ours;
    }
    let (samples, state) = match RUN.measure() {
        Measure::Wall if !RUN.signals_sleepers() => (current.add_what_is_owed(samples), Some(State::Running)),
        Measure::Wall => (samples, Some(if context.was_waiting() { State::Waiting } else { State::Running })),
        _ => (samples, None),
    };
    let sample = Sample { weight: RUN.weight_of(samples), kernel_frames: &[], state };
    if samples != 0
        && !RUN.is_paused()
        && lane::record(current, context, sample).is_some_and(|total| total >= TOTALS.save_at.get())
    {
        saving::save_by_count();
    }
}

/// Sets up a thread that was found. Returns the samples that stand for the time before that.
#[cold]
fn welcome(current: &mut Current, origin: Origin, context: &mut Context) -> u64 {
    let is_new = !current.thread.is_in_run();
    current.refresh(&mut context.mask);
    let unseen_ns = if origin == Origin::Watchdog { discovery::on_watchdog() } else { RUN.tick_ns() };
    if is_new && RUN.measure() == Measure::Cpu {
        (unseen_ns + sources::random_up_to(RUN.period_ns()) - 1) / RUN.period_ns()
    } else {
        0
    }
}
