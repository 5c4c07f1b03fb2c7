//! What a thread does to its own record: choosing its signal and its sources.

use super::ledger::Ledger;
use super::record::{Launch, Own, Thread};
use super::registry;
use super::seat::Seat;
use super::sources::{Pacing, random_up_to};
use crate::base::os::clock::Clock;
use crate::base::os::perf::Ring;
use crate::base::os::signal::{self, bit};
use crate::base::try_lock::Guard;
use crate::sampler::counting::lent;
use crate::sampler::names::LabelSet;
use crate::sampler::output::{State, Whose};
use crate::sampler::run::RUN;
use crate::sampler::signals::{self, actions, spare};
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::compiler_fence;

/// Held by the thread itself, with all signals blocked.
pub struct Current {
    pub thread: &'static Thread,
    pub own: Guard<'static, Own>,
}

impl Thread {
    /// None if the thread is inside us already, as when a filter calls a wrapped function.
    #[inline]
    pub fn enter(&'static self) -> Option<Current> {
        Some(Current { thread: self, own: self.own.try_lock()? })
    }

    /// Whether it has been set up for the profile that is running.
    #[inline]
    pub fn is_in_run(&self) -> bool {
        RUN.epoch() == Some(self.epoch.load(Relaxed))
    }

    pub fn tid(&self) -> i32 {
        self.tid.load(Relaxed)
    }

    /// Adds the time that it was seen to run, less its CPU time. Its next sample makes up the difference.
    pub fn owe(&self, ns: i64) {
        self.owed_ns.fetch_add(ns, Relaxed);
    }

    #[inline]
    pub fn seat(&self) -> Option<&'static Seat> {
        // SAFETY: seats are never freed.
        unsafe { self.seat.load(SeqCst).as_ref() }
    }

    /// Only the thread itself calls it.
    pub fn seat_or(&self, make: impl FnOnce() -> Option<&'static mut Seat>) -> Option<&'static Seat> {
        if self.seat().is_none() {
            self.seat.store(make()?, SeqCst);
        }
        self.seat()
    }

    pub fn is_service(&self) -> bool {
        self.is_service.load(Relaxed)
    }

    pub fn become_service(&self) {
        self.is_service.store(true, Relaxed);
        self.epoch.store(0, Relaxed);
    }

    #[inline]
    pub fn labels(&self) -> LabelSet {
        LabelSet(self.labels.load(Relaxed))
    }

    /// Only the thread itself calls it. The fences keep the host's work on its side of the change.
    #[inline]
    pub fn swap_labels(&self, labels: LabelSet) -> LabelSet {
        let old = self.labels();
        compiler_fence(SeqCst);
        self.labels.store(labels.0, Relaxed);
        compiler_fence(SeqCst);
        old
    }

    #[inline]
    pub fn whose(&self, state: Option<State>) -> Whose {
        Whose { tid: self.tid(), state, labels: self.labels() }
    }

    pub fn may_be_on_spare(&self) -> bool {
        self.may_be_on_spare.load(Relaxed)
    }

    /// From now on, it tells us when it ends.
    pub fn expect_goodbye(&self) {
        self.is_adopted.store(false, Relaxed);
    }
}

impl Current {
    /// The mask as the host set it, given the real one.
    pub fn host_mask(&self, real_mask: u64) -> u64 {
        with_spare(real_mask, self.own.spare, self.own.is_on_spare.then_some(self.own.spare_differs))
    }

    /// Makes the sources suit this mask of the host's, and returns the real mask to go with it.
    pub fn apply_mask(&mut self, host_mask: u64) -> u64 {
        let (epoch, seat) = (RUN.epoch().filter(|_| !self.thread.is_service()), self.thread.seat());
        let (blocks_primary, blocks_spare) =
            (host_mask & bit(signals::primary()) != 0, host_mask & bit(spare()) != 0);
        let own = &mut *self.own;
        own.is_on_spare = (epoch.is_some() || seat.is_some_and(Seat::is_in_use))
            && (own.is_on_spare || blocks_primary || host_handles_primary() || signals::uses_traps());
        self.thread.may_be_on_spare.store(own.is_on_spare, Relaxed);
        (own.spare, own.spare_differs) = (spare(), is_mostly_full(host_mask) != blocks_spare);
        own.is_parked = own.is_parked && blocks_spare && signal::pending() & bit(spare()) != 0;
        let is_masking = own.is_on_spare && !own.is_parked;
        let wanted = if own.is_on_spare { spare() } else { signals::primary() };
        if let Some(seat) = seat {
            let had = seat.signal();
            seat.use_signal((!own.is_parked).then_some(wanted));
            if seat.signal() != had {
                ignore_primary_if_unused();
            }
        }
        match epoch {
            Some(_) if own.is_parked => self.park(),
            Some(epoch) => self.start_sources(epoch, wanted),
            None => self.stop_runs_sources(),
        }
        if is_masking { host_mask & !bit(spare()) } else { host_mask }
    }

    /// Brings the sources up to date, and edits the real mask to match.
    pub fn refresh(&mut self, real_mask: &mut u64) {
        *real_mask = self.apply_mask(self.host_mask(*real_mask));
    }

    /// Moves to the spare signal if the host has begun to handle or ignore SIGPROF. One of its own that came
    /// while ours was pending would be lost.
    #[inline]
    pub fn leave_primary_if_handled(&mut self, real_mask: &mut u64) {
        if !self.own.is_on_spare && host_handles_primary() {
            self.refresh(real_mask);
        }
    }

    /// Stops sampling. No call need tell us when the host takes its signal, so an invitation comes to look.
    fn park(&mut self) {
        self.stop_sources();
        self.own.is_parked = true;
        self.come_back_soon();
        self.stop_if_run_ended();
    }

    /// For a thread with no sources: brings it back to the handler soon after it next runs.
    pub fn come_back_soon(&mut self) {
        if let Some(signal) = actions::claim_unblockable_signal() {
            self.thread.sources.invite_again(signal);
        }
    }

    fn start_sources(&mut self, epoch: u32, signal: i32) {
        let is_new_run = self.thread.epoch.swap(epoch, SeqCst) != epoch;
        if is_new_run || self.own.pacing.signal != signal {
            self.stop_runs_sources();
            if is_new_run {
                self.thread.owed_ns.store(0, Relaxed);
                let carry = random_up_to(RUN.period_ns()) - 1;
                self.own.ledger =
                    Ledger::new(RUN.period_ns(), RUN.timer_step_ns(), Clock::THREAD.now_ns(), carry);
            }
            self.own.pacing = Pacing::start(&self.thread.sources, signal);
            self.stop_if_run_ended();
            ignore_primary_if_unused();
        }
    }

    /// Stopping a run ends the epoch and then the sources, so one of us sees the other.
    fn stop_if_run_ended(&mut self) {
        if !self.thread.is_in_run() {
            self.stop_runs_sources();
        }
    }

    pub fn stop_sources(&mut self) {
        self.thread.seat().into_iter().for_each(|seat| seat.use_signal(None));
        self.stop_runs_sources();
    }

    fn stop_runs_sources(&mut self) {
        self.thread.stop_sources();
        lent::end(self.thread.tid());
        let signal = core::mem::take(&mut self.own.pacing).signal;
        if signal != 0 {
            signals::discard_ours(signal);
        }
    }

    /// Lets the host run. If handling always outlasted the period, a signal would always be waiting.
    #[cold]
    pub fn skip_pending_sample(&self) {
        signals::discard(self.own.pacing.signal, |origin| !origin.is_guests());
    }

    /// Makes way for a sampling signal that the host sent. Returns whether the host has it blocked,
    /// in which case the real mask now blocks it too.
    pub fn yield_signal(&mut self, signal: i32, real_mask: &mut u64) -> bool {
        let host_mask = self.host_mask(*real_mask);
        // If the real mask has it as well, it came through the temporary mask of a call like `sigsuspend`.
        let is_blocked = (host_mask ^ *real_mask) & bit(signal) != 0;
        if is_blocked {
            self.park();
            *real_mask = host_mask;
        } else if signal != spare() {
            self.own.is_on_spare = true;
            *real_mask = self.apply_mask(host_mask);
        }
        is_blocked
    }

    /// Notes what a thread about to be created should run. `creator` is making it.
    pub fn prepare_launch(&mut self, launch: Launch, creator: Option<&Current>) {
        let spare_differs =
            creator.filter(|creator| creator.own.is_on_spare).map(|creator| creator.own.spare_differs);
        self.own.launch = Launch { spare_differs, ..launch };
    }

    /// Also completes the inherited mask with what only the creator knew.
    pub fn take_launch(&mut self, real_mask: &mut u64) -> Launch {
        *real_mask = with_spare(*real_mask, spare(), self.own.launch.spare_differs);
        self.own.launch
    }

    /// Opens the event if a gate was shut before. None if one still is.
    pub fn retry_event(&mut self) -> Option<()> {
        if self.own.pacing.retry(&self.thread.sources) {
            self.stop_if_run_ended();
        }
        (!self.own.pacing.wants_perf).then_some(())
    }

    /// For a record of the host's: whether it makes a sample.
    pub fn completes_period(&mut self) -> bool {
        self.own.pacing.completes_period()
    }

    /// Call it once the event has fired.
    pub fn end_first_count(&mut self) {
        if self.own.pacing.end_first_count(&self.thread.sources) {
            self.stop_if_run_ended();
        }
    }

    /// Nobody else can end the ring while `work` has it.
    pub fn with_ring(&mut self, work: impl FnOnce(&mut Self, &Ring)) {
        if let Some(ring) = self.thread.sources.take_ring() {
            work(self, &ring);
            self.thread.sources.put_ring(ring);
            self.stop_if_run_ended();
        }
    }

    /// Returns the samples of wall time that a signal stands for, given those of CPU time.
    pub fn add_what_is_owed(&mut self, samples: u64) -> u64 {
        self.own.ledger.adjust(samples, self.thread.owed_ns.swap(0, Relaxed))
    }

    /// Returns the samples since the last signal, for the engines that signal sleeping threads too.
    pub fn weigh_elapsed(&mut self) -> u64 {
        let elapsed = self.own.pacing.take_elapsed_ns();
        self.own.ledger.adjust(0, elapsed as i64)
    }

    /// Returns the samples that a perf signal stands for.
    #[inline]
    pub fn weigh_perf(&mut self) -> u64 {
        let own = &mut *self.own;
        if own.pacing.signal != 0 && own.pacing.on_perf(&self.thread.sources, &mut own.ledger) {
            self.stop_if_run_ended();
        }
        self.own.ledger.take_samples()
    }

    /// Returns the samples that a timer signal stands for.
    pub fn weigh_tick(&mut self, expiries: u64, was_in_kernel: bool, may_slow: bool) -> u64 {
        let own = &mut *self.own;
        if own.pacing.signal != 0
            && own.pacing.on_tick(&self.thread.sources, &mut own.ledger, expiries, was_in_kernel, may_slow)
        {
            self.stop_if_run_ended();
        }
        self.own.ledger.take_samples()
    }
}

fn ignore_primary_if_unused() {
    let is_sampled = |thread: &Thread| {
        RUN.is_running() && !thread.is_service() || thread.seat().is_some_and(Seat::is_in_use)
    };
    actions::ignore_primary_like_host(|| {
        registry::all().all(|thread| thread.may_be_on_spare() || !is_sampled(thread))
    });
}

fn host_handles_primary() -> bool {
    actions::hosts(signals::primary()).handler != libc::SIG_DFL
}

fn is_mostly_full(mask: u64) -> bool {
    (mask & !bit(spare())).count_ones() > 32
}

fn with_spare(real_mask: u64, spare: i32, spare_differs: Option<bool>) -> u64 {
    let is_blocked = spare_differs.is_some_and(|differs| differs != is_mostly_full(real_mask));
    real_mask | if is_blocked { bit(spare) } else { 0 }
}
