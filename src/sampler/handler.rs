//! The signal handler. It runs with every signal blocked.

use super::arch::{self, Context};
use super::delivery::forward::{forward, is_forwarded};
use super::lane;
use super::os::gate;
use super::os::signal::{self, Info, bit};
use super::output::OUTPUT;
use super::run::{Format, RUN, TOTALS};
use super::signals::{self, Origin, SPARE, actions};
use super::threads::{Current, Thread, discovery, registry, sources};

/// CPU time between saves. A crash loses less than a second, even if one save finds the file busy.
const SAVE_EVERY_NS: u64 = 400_000_000;
/// A young profile.proto is saved this often at most, because `sigprof record` is often interrupted early.
const LEAST_SAVE_EVERY_NS: u64 = 20_000_000;

/// # Safety
/// Only the kernel calls it, or another handler with the kernel's arguments.
pub unsafe extern "C" fn handle(signal: i32, info: *mut Info, context: *mut Context) {
    // SAFETY: both are in this thread's signal frame.
    unsafe {
        if info.is_null() || context.as_ref().is_none_or(is_forwarded) {
            return;
        }
        // A handler that replaced ours and calls it may have left signals open.
        let is_chained = Context::restorer(context) != arch::signal_restorer();
        let mask = is_chained.then(|| signal::set_mask(u64::MAX));
        let is_hosts = respond(signal, &*info, &mut *context);
        mask.map(signal::set_mask);
        if is_hosts {
            // Nothing here needs dropping.
            forward(signal, info, context, bit(SPARE) & !bit(signal));
        }
    }
}

/// Returns whether the host is to get the signal now.
#[inline]
fn respond(signal: i32, details: &Info, interrupted: &mut Context) -> bool {
    let origin = Origin::of(details);
    let mut is_held_back = false;
    if let Some(thread) = find_thread(origin, signal, interrupted) {
        let stack = thread.stack_to_leave_for(&raw const *interrupted as usize);
        let work = || match (thread.enter(), origin) {
            (None, _) => {}
            (Some(mut current), Origin::Host) => {
                is_held_back = current.yield_signal(signal, &mut interrupted.mask)
            }
            (Some(mut current), _) => sample(&mut current, origin, details, interrupted),
        };
        // SAFETY: only this thread uses its stacks, and the work stack only with signals blocked.
        unsafe { arch::on_stack(stack, work) };
    }
    if is_held_back {
        signals::make_pending_again(details);
    }
    origin == Origin::Host && !is_held_back
}

/// This still runs on the interrupted stack, which may be nearly full.
#[inline]
fn find_thread(origin: Origin, signal: i32, context: &Context) -> Option<&'static Thread> {
    match origin {
        Origin::Perf | Origin::Tick => Thread::above(&context.stack).or_else(registry::current),
        Origin::Invitation | Origin::Watchdog => find_or_adopt(),
        Origin::Host => actions::is_claimed(signal).then(registry::current)?,
    }
}

#[cold]
fn find_or_adopt() -> Option<&'static Thread> {
    registry::current().or_else(|| registry::bind(RUN.is_running().then(registry::claim)??, true))
}

#[inline]
fn sample(current: &mut Current, origin: Origin, info: &Info, context: &mut Context) {
    // A stack that turns up later was set by a raw system call, as its handlers may be.
    let may_hide_stack = !current.thread.is_in_run() && RUN.wraps_libc();
    let samples = match origin {
        Origin::Invitation | Origin::Watchdog => welcome(current, origin, context),
        _ if !current.thread.is_in_run() => return,
        Origin::Perf => current.weigh_perf(),
        _ => {
            let expiries = 1 + info.overruns.max(0) as u64;
            discovery::on_tick(expiries * RUN.period_ns());
            let samples = current.weigh_tick(expiries, context.was_in_kernel(), !discovery::needs_ticks());
            current.leave_primary_if_handled(&mut context.mask);
            samples
        }
    };
    if let Some(ours) = current.replace_alternate_stack(&context.stack, may_hide_stack) {
        context.stack = ours;
    }
    if samples != 0
        && !RUN.is_paused()
        && lane::record(current, context, samples).is_some_and(|total| total >= TOTALS.save_at.get())
    {
        save();
    }
}

/// Sets up a thread that was found. Returns the samples that stand for the time before that.
#[cold]
fn welcome(current: &mut Current, origin: Origin, context: &mut Context) -> u64 {
    let is_new = !current.thread.is_in_run();
    current.refresh(&mut context.mask);
    let unseen_ns = if origin == Origin::Watchdog { discovery::on_watchdog() } else { RUN.tick_ns() };
    if is_new { (unseen_ns + sources::random_up_to(RUN.period_ns()) - 1) / RUN.period_ns() } else { 0 }
}

/// Whatever is busy is left for the next time.
#[cold]
fn save() {
    let Some(_pass) = gate::DESCRIPTORS.pass() else { return };
    let Some(mut output) = OUTPUT.try_lock().filter(|_| RUN.is_running()) else { return };
    let recorded = TOTALS.recorded.get();
    let interval_ns = match RUN.format() {
        Format::Legacy => SAVE_EVERY_NS,
        _ => (recorded * RUN.period_ns() / 8).clamp(LEAST_SAVE_EVERY_NS, SAVE_EVERY_NS),
    };
    TOTALS.save_at.set(recorded + interval_ns / RUN.period_ns());
    for mut guard in lane::all().iter().filter_map(|lock| lock.0.try_lock()) {
        if let Some(lane) = guard.as_deref_mut() {
            lane.save(&mut output);
        }
    }
    output.destination.rest();
    drop(output);
    discovery::patrol();
}
