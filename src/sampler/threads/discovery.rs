//! Finds threads that did not announce themselves.
//!
//! Each gets an invitation: a timer on its own CPU clock, which fires only while it runs and so
//! interrupts no wait. It then sets itself up in the handler.
//!
//! Sampled threads look for newcomers now and then. If threads cannot be listed, for want of `/proc`,
//! a watchdog on the process's user time finds them. Sampled threads keep putting it off, so it
//! fires only in a newcomer. It is a last resort: it makes the process's CPU clock as coarse as the tick.

use super::tid_map::TidMap;
use super::{Thread, registry};
use crate::base::os::clock::Clock;
use crate::base::os::process;
use crate::base::os::timer::Timer;
use crate::base::try_lock::{Guard, TryLock};
use crate::sampler::counting::lent;
use crate::sampler::run::{Measure, RUN};
use crate::sampler::signals::{self, actions};
use crate::sampler::writer;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU64};

const LEAST_PATROL_NS: u64 = 10_000_000;
/// One thread's end can hide another's start from a count, so every so many counts are a full search.
const COUNTS_PER_SEARCH: u32 = 32;

/// Whoever holds the lock may search. Handlers give up if it is taken.
pub struct Discovery {
    invited: usize,
    counts: u32,
    /// With the signal that it sends.
    watchdog: Option<(Timer, i32)>,
    cpus: usize,
}

pub static DISCOVERY: TryLock<Discovery> = TryLock::new(Discovery::IDLE);
/// Each invited thread's timer. Written under the lock.
static INVITATIONS: TidMap = TidMap::new();
static HAS_WATCHDOG: AtomicBool = AtomicBool::new(false);
/// Tick time that sampled threads have used since the watchdog was last put off.
static SINCE_PATROL_NS: AtomicU64 = AtomicU64::new(0);

fn patrol_ns() -> u64 {
    RUN.timer_step_ns().max(LEAST_PATROL_NS)
}

/// Ticks must keep coming while they put off the watchdog.
pub fn needs_ticks() -> bool {
    HAS_WATCHDOG.load(Relaxed)
}

fn try_lock_while_running() -> Option<Guard<'static, Discovery>> {
    DISCOVERY.try_lock().filter(|_| RUN.is_running())
}

pub fn on_tick(time_ns: u64) {
    if needs_ticks() && SINCE_PATROL_NS.fetch_add(time_ns, Relaxed) + time_ns >= patrol_ns() {
        patrol();
    }
}

#[cold]
pub fn patrol() {
    if let Some(mut discovery) = try_lock_while_running() {
        discovery.put_off_watchdog();
        discovery.counts += 1;
        let is_due = discovery.counts % COUNTS_PER_SEARCH == 0;
        let known = registry::count() + discovery.invited + usize::from(writer::THREAD.tid() != 0);
        if is_due || process::thread_count().is_ok_and(|count| count != known) {
            discovery.search();
        }
    }
}

/// Returns the time that the watchdog saw go by in threads that were not sampled.
#[cold]
pub fn on_watchdog() -> u64 {
    let Some(mut discovery) = try_lock_while_running() else { return 0 };
    let unseen = discovery.watchdog_ns().saturating_sub(SINCE_PATROL_NS.load(Relaxed));
    discovery.put_off_watchdog();
    discovery.search();
    unseen
}

impl Discovery {
    const IDLE: Self = Self { invited: 0, counts: 0, watchdog: None, cpus: 0 };

    /// `is_alone` says that the only thread has set itself up.
    pub fn start(&mut self, is_alone: bool, cpus: usize) {
        self.cpus = cpus;
        let has_found_all = is_alone || self.search();
        HAS_WATCHDOG.store(!has_found_all, Relaxed);
        self.put_off_watchdog();
    }

    pub fn stop(&mut self) {
        HAS_WATCHDOG.store(false, Relaxed);
        if let Some((timer, _)) = self.watchdog.take() {
            timer.delete();
        }
        self.withdraw_invitations(|_| true);
    }

    /// Forgets the parent's timers, which a child does not inherit.
    ///
    /// # Safety
    /// The caller is the only thread of a new child.
    pub unsafe fn after_fork(&mut self) {
        *self = Self::IDLE;
        lent::forget_all();
        // SAFETY: the caller's promise.
        unsafe { INVITATIONS.clear() };
    }

    /// Returns whether the threads could be listed.
    fn search(&mut self) -> bool {
        registry::reap();
        let pid = process::pid();
        self.withdraw_invitations(|tid| is_sampled(tid) || !process::thread_exists(pid, tid));
        process::for_each_thread(|tid| self.invite(tid)).is_ok()
    }

    /// For a host that has begun to ignore SIGPROF: invites the threads that are still on it to move, so that the kernel
    /// can ignore it at once. Returns whether they could be listed.
    pub fn recall_from_primary(&mut self) -> bool {
        self.withdraw_invitations(|_| true);
        self.search()
    }

    pub fn invite(&mut self, tid: i32) {
        if is_sampled(tid) || writer::is_thread(tid) || INVITATIONS.get(tid).is_some() {
            return;
        }
        let Some(signal) = actions::claim_unblockable_signal() else { return };
        let Ok(timer) = Timer::create(RUN.timer_clock(tid), signal, signals::INVITATION, Some(tid)) else {
            return;
        };
        if INVITATIONS.insert(tid, timer.0 as u32) {
            self.invited += 1;
            if RUN.measure() == Measure::Events {
                lent::lend(tid, signal);
            }
            timer.set(1, 0);
        } else {
            timer.delete();
        }
    }

    fn withdraw_invitations(&mut self, mut is_done: impl FnMut(i32) -> bool) {
        for (tid, timer) in INVITATIONS.entries().take(self.invited) {
            if is_done(tid) {
                Timer(timer as i32).delete();
                lent::end(tid);
                INVITATIONS.remove(tid);
                self.invited -= 1;
            }
        }
    }

    /// Each running thread can have a patrol's worth of time that it has not reported yet.
    fn watchdog_ns(&self) -> u64 {
        patrol_ns() * (1 + registry::count().min(self.cpus).max(1) as u64)
    }

    fn put_off_watchdog(&mut self) {
        SINCE_PATROL_NS.store(0, Relaxed);
        let Some(signal) = needs_ticks().then(actions::claim_unblockable_signal).flatten() else { return };
        if let Some((timer, _)) = self.watchdog.take_if(|&mut (_, other)| other != signal) {
            timer.delete();
        }
        if self.watchdog.is_none() {
            let created = Timer::create(Clock::PROCESS_USER_TICKS, signal, signals::WATCHDOG, None);
            self.watchdog = created.ok().map(|timer| (timer, signal));
        }
        if let Some((timer, _)) = self.watchdog {
            timer.set(self.watchdog_ns(), self.watchdog_ns());
        }
    }
}

fn is_sampled(tid: i32) -> bool {
    // A counted event would be lent to it a second time.
    let must_move =
        actions::hosts(signals::primary()).handler == libc::SIG_IGN && RUN.measure() != Measure::Events;
    let has_sources = |thread: &Thread| thread.is_in_run() && (thread.may_be_on_spare() || !must_move);
    registry::of_tid(tid).is_some_and(|thread| has_sources(thread) || thread.is_service())
}
