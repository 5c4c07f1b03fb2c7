//! True CPU samples for a thread that has no perf event and runs in step with the kernel's tick.
//!
//! Ticks meet such a thread always in the same code, or never. The wrappers of libc's waits tell us when it wakes. Once
//! the wakes are in step, its ticks are not trusted, and a fine timer samples each burst of work under a guard
//! (`threads/call_guard.rs`). Time that neither can vouch for counts as lost.

pub mod trap_signal;

use super::events::{self, ActiveEvent};
use super::signals;
use super::sources::{LONG_BURST_TICKS, Source, tick_ns};
use super::threads::{Books, Current, Thread};
use crate::base::arch::Context;
use crate::base::event::Trigger;
use crate::base::os::clock::Clock;
use crate::base::os::signal::{self, bit};
use core::sync::atomic::Ordering::Relaxed;

/// A shorter call has not slept.
const LEAST_SLEEP_NS: u64 = 50_000;
const DISTRUSTED_TICKS: u64 = LONG_BURST_TICKS as u64;
/// A thread that cannot be guarded tries again, and counts its lost time, after this many bursts.
const UNGUARDED_SKIPS: u32 = 7;
/// A sample that is due is sent for at once. The timer follows this much later, in case that signal merged with another.
const OVERDUE_NS: u64 = 50_000;
/// A signal for this many ticks ends a long system call, which is right wherever the ticks fell.
const TICKS_OF_LONG_CALL: u64 = 3;

#[inline(always)]
pub fn has_only_ticks(thread: &Thread, event: &ActiveEvent) -> bool {
    thread.handles(event).is_some_and(|handles| !handles.has_perf())
        && matches!(event.trigger(), Trigger::CpuClock | Trigger::WallClock)
        && thread.is_sampled_for(event)
}

#[inline(always)]
fn events_on_ticks(thread: &Thread) -> impl Iterator<Item = &'static ActiveEvent> {
    thread.columns().events().filter(|event| has_only_ticks(thread, event))
}

#[inline(always)]
pub fn is_watched(thread: &Thread) -> bool {
    events_on_ticks(thread).next().is_some()
}

/// For a call of libc's that may wait. Returns whether the thread was guarded.
#[inline(always)]
pub fn before_call(thread: &'static Thread) -> bool {
    let was_guarded = thread.is_guard_in_force();
    if was_guarded {
        thread.with_guard_lifted(0, |mask| thread.take_guard_down(mask));
    }
    was_guarded
}

/// `callee` is libc's function, and `times_ns` are the monotonic times around the call.
#[inline(always)]
pub fn after_call(thread: &'static Thread, was_guarded: bool, callee: usize, times_ns: [u64; 2]) {
    if times_ns[1].wrapping_sub(times_ns[0]) < LEAST_SLEEP_NS {
        if was_guarded {
            thread.with_guard_lifted(callee, |mask| _ = go_on(thread, mask));
        }
        return;
    }
    // Our handler has called a function of the host's.
    if thread.is_guarded() && !thread.is_guard_in_force() {
        return;
    }
    let (state, tick_ns) = (thread.lockstep(), tick_ns());
    let (is_in_step, wall_ns) = state.wakes.note(times_ns[1], tick_ns);
    let was_trusted =
        state.distrust_ns.swap(u64::from(is_in_step) * DISTRUSTED_TICKS * tick_ns, Relaxed) == 0;
    match state.skips.load(Relaxed) {
        _ if !is_in_step => {}
        skips @ 1.. if !was_trusted => state.skips.store(skips - 1, Relaxed),
        _ => {
            let wake = Wake { wall_ns, was_guarded, was_trusted };
            thread.with_guard_lifted(callee, |mask| _ = begin_burst(thread, wake, mask));
        }
    }
}

struct Wake {
    /// Since the last.
    wall_ns: u64,
    /// Until the call that slept.
    was_guarded: bool,
    /// Ticks were, before the call.
    was_trusted: bool,
}

#[inline(never)]
fn begin_burst(thread: &'static Thread, wake: Wake, mask: &mut u64) -> Option<()> {
    // A handler of the host's may have put it up during the call.
    thread.take_guard_down(mask);
    let (mut current, state) = (thread.enter()?, thread.lockstep());
    let (mut books, period_ns) = (state.books()?, events_on_ticks(thread).map(ActiveEvent::period_ns).min()?);
    // A counter must see each system call where the host makes it.
    let claim = (!events::any_counter() && books.may_enable()).then(trap_signal::claim).flatten();
    let claim = claim.filter(|_| thread.enable_guard(&mut books));
    if claim.is_none() || wake.was_trusted {
        books.timer.forget_skips();
    }
    let burst = claim.map(|_| books.timer.begin_burst(period_ns, wake.wall_ns, wake.was_trusted));
    let earlier_slack_ns =
        core::mem::replace(&mut books.slack_ns, burst.as_ref().map_or(0, |it| it.slack_ns));
    state.skips.store(burst.map_or(UNGUARDED_SKIPS, |burst| burst.skips), Relaxed);
    for event in events_on_ticks(thread) {
        write_off(&mut current, event, earlier_slack_ns.max(books.slack_ns));
    }
    books.changes = claim?;
    if !wake.was_guarded {
        books.timer.skip_to(Clock::THREAD.now_ns());
    }
    guard(&current, books, mask)
}

/// After a call that has not slept.
#[inline(never)]
fn go_on(thread: &'static Thread, mask: &mut u64) -> Option<()> {
    thread.take_guard_down(mask);
    let mut books = thread.lockstep().books()?;
    books.timer.count_intervention().then_some(())?;
    guard(&thread.enter()?, books, mask)
}

/// The time inside the call that has just returned goes to that call.
fn guard(
    current: &Current,
    mut books: impl core::ops::DerefMut<Target = Books>,
    mask: &mut u64,
) -> Option<()> {
    let (thread, signal) =
        (current.thread, Some(current.signal()).filter(|&it| it != 0 && *mask & bit(it) == 0)?);
    current.create_fine_timer()?;
    thread.put_guard_up(&mut books, mask, signal)?;
    books.timer.gather(Clock::THREAD.now_ns());
    if books.timer.wait_ns().is_none() {
        signal::send_like_timer(thread.tid(), signal, signals::FINE);
    }
    drop(books);
    keep_guard(thread, mask);
    Some(())
}

/// Sets the timer again if it has fired, or takes the guard down if its time is over.
fn keep_guard(thread: &Thread, mask: &mut u64) {
    let state = thread.lockstep();
    let keep = || {
        let (mut books, timer) = (state.books()?, thread.fine_timer()?);
        (thread.is_guarded()
            && state.distrust_ns.load(Relaxed) != 0
            && trap_signal::is_unchanged(books.changes))
        .then_some(())?;
        if !core::mem::replace(&mut books.is_timer_set, true) {
            timer.set(books.timer.wait_ns().unwrap_or(OVERDUE_NS), 0);
        }
        Some(())
    };
    if keep().is_none() {
        thread.take_guard_down(mask);
    }
}

/// For the end of a handler that has lifted the guard. It `may_stay` only if the handler returns straight to the kernel.
#[cold]
pub fn after_signal(thread: &Thread, may_stay: bool, mask: &mut u64) {
    if may_stay {
        keep_guard(thread, mask)
    } else {
        thread.take_guard_down(mask)
    }
    thread.lower_guard();
}

/// The guard has stopped a call. Returns whether it can stay, which it can if we have made the call.
#[cold]
pub fn on_trap(thread: &Thread, call: (u32, libc::c_long), context: &mut Context) -> bool {
    let may_go_on = thread.lockstep().books().is_some_and(|mut books| books.timer.count_intervention());
    // SAFETY: the host was making that call, with these registers.
    let is_made = may_go_on && unsafe { context.make_call_if_brief(call) };
    if !is_made {
        context.repeat_call();
    }
    is_made
}

/// For a signal of the fine timer: the CPU time that it stands for, or 0.
#[cold]
pub fn weigh(thread: &Thread) -> u64 {
    let Some(mut books) = thread.lockstep().books().filter(|_| thread.is_guarded()) else { return 0 };
    books.is_timer_set = false;
    books.timer.gather(Clock::THREAD.now_ns());
    books.timer.take_sample().unwrap_or(0)
}

/// For a tick of a thread that has no perf event. If it is not trusted, the time that no sample stands for is lost.
#[inline(never)]
pub fn is_tick_trusted(current: &mut Current, event: &'static ActiveEvent, expiries: u64) -> bool {
    let state = current.thread.lockstep();
    let (Some(mut books), tick_ns) = (state.books(), tick_ns()) else { return true };
    // Wakes that we see say more than ticks can.
    let wakes = state.wakes.count();
    let has_pattern = core::mem::replace(&mut books.wakes, wakes) == wakes && books.ticks.note_tick();
    let distrust_ns = state.distrust_ns.load(Relaxed);
    let step_ns = event.period_ns().min(DISTRUSTED_TICKS / 2 * tick_ns).max(tick_ns);
    state.distrust_ns.store(distrust_ns.saturating_sub(step_ns), Relaxed);
    let is_guarded = current.thread.is_guarded();
    if !is_guarded {
        // This may be inside a wrapped call, whose time must not count twice.
        books.timer.skip_to(Clock::THREAD.now_ns());
    }
    let is_long = expiries > 1 && expiries * event.period_ns() >= TICKS_OF_LONG_CALL * tick_ns;
    let is_trusted = distrust_ns == 0 && !has_pattern || is_long && !is_guarded;
    if !is_trusted {
        write_off(current, event, if distrust_ns == 0 { 0 } else { books.slack_ns });
    }
    is_trusted
}

fn write_off(current: &mut Current, event: &ActiveEvent, slack_ns: u64) {
    let thread = current.thread;
    if let Some((_, Source::Cpu(clock))) = current.source(event) {
        thread.count_lost(event, clock.write_off(slack_ns));
    }
}
