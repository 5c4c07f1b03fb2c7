//! The thread that measures wall time, and keeps the time of windows. It looks at sleeping threads
//! without waking them, or with `engine=thread` it signals them all.
//!
//! It runs with all signals blocked and without libc, so like the sampler it never allocates.

mod guests;
mod roster;
mod watched;

use super::quiet::{wait_for, wait_until};
use crate::base::os::clock::Clock;
use crate::base::os::descriptors::{self, PrivateThread};
use crate::base::os::owner;
use crate::base::os::thread::{self, OwnThread};
use crate::base::os::{Errno, Result, process};
use crate::base::try_lock::TryLock;
use crate::sampler::run::{Engine, Measure, RUN};
use crate::sampler::threads::sources::random_up_to;
use crate::sampler::threads::{discovery, registry};
use crate::sampler::totals::TOTALS;
use crate::sampler::{expiry, saving};
use guests::Looks;
use roster::ROSTER;
use std::mem::replace;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

/// It rests this many times as long as it worked, so that many threads make it slower and not dearer.
const REST_PER_WORK: u64 = 40;
const MAX_REST_NS: u64 = 100_000_000;

/// How soon it follows a change of user, or notices that it is the last thread, if it has nothing else to do.
const IDLE_REST_NS: u64 = 250_000_000;
const LEAST_REST_NS: u64 = 1_000_000;

/// When to call the function, on the monotonic clock. That returns the next time.
pub(super) type Appointment = (u64, fn() -> Option<u64>);

static THREAD: OwnThread = OwnThread::new();
/// The thread sets it once it has nothing left to do.
static IS_LEAVING: AtomicBool = AtomicBool::new(false);
/// Left for the thread by whoever starts it.
static APPOINTMENT: TryLock<Option<Appointment>> = TryLock::new(None);

fn measures_wall() -> bool {
    RUN.is_running() && RUN.measure() == Measure::Wall && !RUN.has_engine(Engine::Timer)
}

fn has_work(appointment: Option<Appointment>) -> bool {
    measures_wall() || appointment.is_some() || is_needed_by_guests()
}

/// A new guest is opened first and then the flag is read, so one of us sees the other.
fn stays(appointment: Option<Appointment>) -> bool {
    has_work(appointment) || {
        IS_LEAVING.store(true, SeqCst);
        let has_work = has_work(appointment);
        IS_LEAVING.store(!has_work, SeqCst);
        has_work
    }
}

pub(super) fn is_needed_by_guests() -> bool {
    guests::period_ns().is_some()
}

/// Call it with all signals blocked, once any run has begun. It does nothing unless a profile needs it.
pub(super) fn start(appointment: Option<Appointment>) {
    if has_work(appointment) {
        report(stop().ok_or(Errno(libc::EBUSY)).and_then(|()| {
            // SAFETY: it has stopped, so nobody has the lock. `watch` and the appointment use nothing of libc's.
            unsafe {
                *APPOINTMENT.seize() = appointment;
                IS_LEAVING.store(false, SeqCst);
                THREAD.start(watch)
            }
        }));
    }
}

pub fn exists() -> bool {
    THREAD.tid() != 0
}

pub(super) fn is_running() -> bool {
    exists() && !IS_LEAVING.load(SeqCst)
}

/// For when it has a new guest to look at.
pub(super) fn wake() {
    THREAD.wake();
}

fn report(outcome: Result<()>) {
    if let Err(Errno(cause)) = outcome {
        TOTALS.refusal.set(cause as u64);
    }
}

/// None if it is stuck.
pub(super) fn stop() -> Option<()> {
    if THREAD.tid() != 0 {
        THREAD.ask_to_stop();
        wait_until(|| THREAD.is_gone().then_some(()))?;
    }
    PrivateThread::Watcher.set(0);
    Some(())
}

/// Puts the waits so far into the lanes.
pub(super) fn catch_up() {
    if RUN.measure() == Measure::Wall
        && let Some(mut roster) = wait_for(&ROSTER)
    {
        roster.catch_up();
    }
}

/// # Safety
/// The caller is the only thread of a new child.
pub(super) unsafe fn after_fork() {
    THREAD.forget();
    PrivateThread::Watcher.set(0);
    // SAFETY: the caller's promise.
    unsafe { ROSTER.seize() }.forget_all();
}

/// If it is the last thread, the process ends with its result.
extern "C" fn watch() -> i32 {
    thread::set_name(c"sigprof");
    let is_private = descriptors::leave_hosts_but(None).map(|()| PrivateThread::Watcher.set(process::tid()));
    report(is_private.and_then(|()| process::hold_tasks()).and_then(|()| go_round()));
    if let Some(mut roster) = wait_for(&ROSTER) {
        roster.finish();
    }
    PrivateThread::Watcher.set(0);
    if THREAD.sleep(0) { process::exit_code().unwrap_or(0) } else { 0 }
}

fn go_round() -> Result<()> {
    let (mut owner, mut work_ns, mut clock_ns) = (process::threads_and_owner()?.1, 0, 0);
    let mut credentials = process::read_thread_file(process::tid(), b"status", process::credentials_in);
    let mut appointment = APPOINTMENT.try_lock().and_then(|mut slot| slot.take());
    if measures_wall() {
        wait_for(&ROSTER).ok_or(Errno(libc::EBUSY))?.begin();
    }
    let mut looks = Looks::default();
    let mut next_look_ns = looks.look_if_due();
    let mut next_visit_ns = 0;
    while stays(appointment) {
        let now_ns = Clock::MONOTONIC.now_ns();
        if next_visit_ns <= now_ns {
            next_visit_ns = now_ns + rest_ns(work_ns, appointment);
        }
        if !THREAD.sleep(next_look_ns.unwrap_or(u64::MAX).min(next_visit_ns).saturating_sub(now_ns)) {
            break;
        }
        next_look_ns = looks.look_if_due();
        if Clock::MONOTONIC.now_ns() < next_visit_ns {
            continue;
        }
        if next_look_ns.is_some() {
            // Only a visit's own work lengthens its rest.
            clock_ns = Clock::THREAD.now_ns();
        }
        let (threads, new_owner) = process::threads_and_owner()?;
        // libc changes the user only of the threads that it knows.
        if replace(&mut owner, new_owner) != new_owner || saving::is_time() {
            let hosts = process::read_thread_file(process::pid(), b"status", process::credentials_in);
            if let Some(new) = hosts
                && replace(&mut credentials, hosts) != hosts
            {
                thread::set_credentials(new);
            }
        }
        if let Some((_, keep)) = appointment.filter(|&(due_ns, _)| due_ns <= Clock::MONOTONIC.now_ns()) {
            appointment = keep().map(|due_ns| (due_ns, keep));
        }
        // If the host's threads have all made the raw call to end, the process should.
        if !measures_wall() {
            if threads <= 2 && has_ended(process::pid()) {
                break;
            }
            continue;
        }
        let Some(mut roster) = ROSTER.try_lock() else { continue };
        if !roster.visit_all(threads) {
            break;
        }
        if RUN.is_overdue() {
            roster.finish();
            wait_until(|| expiry::expire().then_some(()));
            continue;
        }
        if RUN.has_engine(Engine::Thread) {
            registry::all().filter_map(|thread| thread.sources.timer()).for_each(|timer| timer.set(1, 0));
        }
        if saving::is_time() {
            roster.settle();
            saving::save_if_time();
        } else if discovery::needs_ticks() {
            // Our own CPU time would set off the watchdog.
            discovery::patrol();
        }
        drop(roster);
        let now_ns = Clock::THREAD.now_ns();
        work_ns = now_ns - replace(&mut clock_ns, now_ns);
    }
    Ok(())
}

fn has_ended(tid: i32) -> bool {
    let is_zombie = |stat: &[u8]| Some(stat.rsplit(|&byte| byte == b')').next()?.starts_with(b" Z"));
    process::read_thread_file(tid, b"stat", is_zombie) == Some(true)
}

fn rest_ns(work_ns: u64, appointment: Option<Appointment>) -> u64 {
    let until_due_ns =
        appointment.map_or(u64::MAX, |(due_ns, _)| due_ns.saturating_sub(Clock::MONOTONIC.now_ns()));
    until_due_ns.max(LEAST_REST_NS).min(if measures_wall() {
        rest_from_wall_ns(work_ns)
    } else {
        IDLE_REST_NS
    })
}

/// Until a random moment of a later period, so that it does not keep step with the host's own timers.
fn rest_from_wall_ns(work_ns: u64) -> u64 {
    let (period_ns, age_ns) = (RUN.period_ns(), Clock::MONOTONIC.now_ns().saturating_sub(owner::since_ns()));
    let periods = ((work_ns * REST_PER_WORK).min(MAX_REST_NS) / period_ns).max(1);
    (periods - 1) * period_ns + (period_ns - age_ns % period_ns) + random_up_to(period_ns) - 1
}
