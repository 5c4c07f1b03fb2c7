//! What signals a thread: a perf event for its user time, and a timer on the kernel's tick for the rest.
//!
//! Neither fires inside a system call, so neither interrupts one. A thread with no perf event has
//! all its time measured by the timer. With a counted event, the timer only keeps house.

use super::ledger::Ledger;
use crate::base::murmur::murmur_hash_64a;
use crate::base::os::clock::Clock;
use crate::base::os::perf::{Event, Ring};
use crate::base::os::timer::Timer;
use crate::base::os::{Errno, gate, process};
use crate::sampler::counting::Counting;
use crate::sampler::run::{Engine, Measure, RUN};
use crate::sampler::signals;
use crate::sampler::totals::TOTALS;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicU32, AtomicU64, AtomicUsize};

/// After this many ticks in user mode in a row, the timer slows down: perf is measuring everything.
const QUIET_TICKS: u32 = 64;
const SLOW_TIMER_STEPS: u64 = 8;
/// How late a first signal may be, on top of half its period, and still be the first expiry.
const DELIVERY_NS: u64 = 40_000;

/// Only the thread starts its sources, but anyone may stop them. 0 is none.
pub struct Sources {
    ring: AtomicUsize,
    timer_plus_1: AtomicU32,
}

impl Sources {
    pub(super) const fn none() -> Self {
        Self { ring: AtomicUsize::new(0), timer_plus_1: AtomicU32::new(0) }
    }

    pub fn has_perf(&self) -> bool {
        self.ring.load(Relaxed) != 0
    }

    pub fn timer(&self) -> Option<Timer> {
        Some(Timer(self.timer_plus_1.load(Relaxed).checked_sub(1)? as i32))
    }

    /// For a thread with no source: has `signal` bring it back to the handler soon after it next runs.
    pub(super) fn invite_again(&self, signal: i32) {
        self.start_timer(RUN.timer_clock(0), signal, signals::INVITATION, RUN.tick_ns(), 0);
    }

    pub(super) fn start_timer(
        &self,
        clock: Clock,
        signal: i32,
        value: usize,
        first_ns: u64,
        interval_ns: u64,
    ) {
        if let Ok(timer) = Timer::create(clock, signal, value, Some(process::tid())) {
            timer.set(first_ns, interval_ns);
            self.timer_plus_1.store((timer.0 as u32).wrapping_add(1), SeqCst);
        }
    }

    pub fn stop(&self) {
        self.stop_perf();
        if let Some(id) = self.timer_plus_1.swap(0, SeqCst).checked_sub(1) {
            Timer(id as i32).delete();
        }
    }

    pub(super) fn stop_perf(&self) {
        self.take_ring().into_iter().for_each(Ring::end);
    }

    pub(super) fn take_ring(&self) -> Option<Ring> {
        // SAFETY: the swap gives the ring to one caller.
        unsafe { Ring::from_word(self.ring.swap(0, SeqCst)) }
    }

    pub(super) fn put_ring(&self, ring: Ring) {
        self.ring.store(ring.into_word(), SeqCst);
    }

    pub(super) fn forget(&self) {
        self.ring.store(0, Relaxed);
        self.timer_plus_1.store(0, Relaxed);
    }
}

/// The thread's own view of its sources.
#[derive(Default)]
pub struct Pacing {
    /// 0 while it has none.
    pub signal: i32,
    /// While the first, random period runs: its length, and the thread's clock when it began.
    /// For a counted event, the second is how far the thread is into a whole period.
    first_period: Option<(u64, u64)>,
    /// A gate was shut.
    pub wants_perf: bool,
    /// The monotonic time up to which wall time has been credited.
    credited_at: u64,
    quiet_ticks: u32,
    is_slow: bool,
}

/// A period that divided the tick would keep landing in the tick's own signal.
pub(super) fn stretched(period_ns: u64) -> u64 {
    period_ns + period_ns * 31 / 1000
}

fn perf_period_ns() -> u64 {
    stretched(RUN.period_ns())
}

/// From 1 to `most`. Without a random phase, threads shorter than a period would never be sampled.
pub fn random_up_to(most: u64) -> u64 {
    static STATE: AtomicU64 = AtomicU64::new(0);
    let mixed = murmur_hash_64a(&[Clock::MONOTONIC.now_ns()], STATE.fetch_add(1, Relaxed));
    mixed % most.max(1) + 1
}

/// From 1 to `most`. Steps of the golden ratio spread the phases of many threads more evenly than chance.
pub(super) fn next_phase(most: u64) -> u64 {
    static PHASE: AtomicU64 = AtomicU64::new(0);
    let start = murmur_hash_64a(&[process::pid() as u64], &raw const PHASE as u64);
    let fraction = PHASE.fetch_add(0x9e37_79b9_7f4a_7c15, Relaxed).wrapping_add(start);
    ((u128::from(fraction) * u128::from(most)) >> 64) as u64 + 1
}

impl Pacing {
    pub fn start(sources: &Sources, signal: i32) -> Self {
        let mut pacing = Self { signal, ..Self::default() };
        let (period_ns, phase_ns) = (RUN.period_ns(), random_up_to(RUN.period_ns()));
        if RUN.signals_sleepers() {
            // The ticker sets the timer each time.
            let (first_ns, interval_ns) =
                if RUN.has_engine(Engine::Thread) { (0, 0) } else { (phase_ns, period_ns) };
            sources.start_timer(RUN.timer_clock(0), signal, signals::TICK, first_ns, interval_ns);
            // On average, half a period goes by after its last signal.
            pacing.credited_at = Clock::MONOTONIC.now_ns().saturating_sub(period_ns / 2);
            TOTALS.timer_starts.add(1);
        } else {
            sources.start_timer(RUN.timer_clock(0), signal, signals::TICK, phase_ns, period_ns);
            pacing.start_first_period(sources);
        }
        pacing
    }

    pub fn take_elapsed_ns(&mut self) -> u64 {
        let now = Clock::MONOTONIC.now_ns();
        if self.signal == 0 { 0 } else { now.saturating_sub(core::mem::replace(&mut self.credited_at, now)) }
    }

    /// Returns whether it tried to start a source.
    pub fn retry(&mut self, sources: &Sources) -> bool {
        let wants_perf = self.wants_perf;
        if wants_perf {
            self.start_first_period(sources);
        }
        wants_perf
    }

    /// Until the first period is replaced, the event repeats it, so only some records make a sample.
    pub fn completes_period(&mut self) -> bool {
        let Some((length, progress)) = &mut self.first_period else { return true };
        let (period, reached) = (Counting::current().attributes.period, *progress + *length);
        *progress = reached.checked_rem(period).unwrap_or(0);
        reached >= period
    }

    /// Returns whether it started a source.
    pub fn end_first_count(&mut self, sources: &Sources) -> bool {
        let was_first = self.first_period.take().is_some();
        if was_first {
            sources.stop_perf();
            self.start_perf(sources, Counting::current().attributes.period);
        }
        was_first
    }

    fn start_first_period(&mut self, sources: &Sources) {
        if RUN.measure() == Measure::Events {
            let period = Counting::current().attributes.period;
            // A much shorter one could fire over and over before its signal is handled.
            let length = next_phase(period).max(period / 200);
            self.start_perf(sources, length);
            return self.first_period =
                (sources.has_perf() && length != period).then_some((length, period - length));
        }
        let length = next_phase(perf_period_ns());
        self.start_perf(sources, length);
        self.first_period = sources.has_perf().then(|| (length, Clock::THREAD.now_ns()));
    }

    fn start_perf(&mut self, sources: &Sources, period: u64) {
        self.wants_perf = false;
        let is_counted = RUN.measure() == Measure::Events;
        if RUN.has_engine(Engine::Timer) || RUN.has_engine(Engine::Auto) && process::is_sandboxed() {
            return if is_counted {
                TOTALS.refusal.set(libc::EPERM as u64)
            } else {
                _ = TOTALS.timer_starts.add(1)
            };
        }
        let open = || {
            if is_counted {
                let mut counting = Counting::current();
                counting.attributes.period = period;
                return counting.start(process::tid(), self.signal);
            }
            let event = Event::user_clock(period)?;
            signals::add_label(event.send_signals(process::tid(), self.signal)?);
            event.start(0)
        };
        match gate::FORKS.pass().map(|_pass| open()) {
            None | Some(Err(Errno(libc::EAGAIN))) => self.wants_perf = true,
            Some(Ok(ring)) => {
                TOTALS.perf_starts.add(1);
                sources.put_ring(ring);
            }
            Some(Err(Errno(cause))) if is_counted => TOTALS.refusal.set(cause as u64),
            Some(Err(_)) => _ = TOTALS.timer_starts.add(1),
        }
    }

    /// Credits a perf signal. Returns whether it started a source.
    #[inline]
    pub fn on_perf(&mut self, sources: &Sources, ledger: &mut Ledger) -> bool {
        if let Some((length, began)) = self.first_period.take() {
            self.end_first_period(sources, ledger, length, began);
            return true;
        }
        ledger.credit(perf_period_ns());
        if ledger.is_audit_due() {
            ledger.audit(Clock::THREAD.now_ns());
            if ledger.is_behind() {
                self.set_slow(sources, false);
            }
        }
        false
    }

    /// With its descriptor closed, an event's period can only be changed by replacing it.
    #[cold]
    fn end_first_period(&mut self, sources: &Sources, ledger: &mut Ledger, length: u64, began: u64) {
        // If the first expiry fell in the kernel, this is a repeat, sooner than a real period would be.
        let now = Clock::THREAD.now_ns();
        let elapsed = now.saturating_sub(began);
        if elapsed < length + length / 2 + DELIVERY_NS || elapsed >= perf_period_ns() {
            ledger.credit(perf_period_ns());
        }
        sources.stop_perf();
        signals::discard_ours(self.signal);
        self.start_perf(sources, perf_period_ns());
        // No period covers this signal's own cost. As with any other, it goes to the code that was interrupted.
        let delivery = elapsed.checked_rem(length).unwrap_or(0).min(DELIVERY_NS);
        ledger.credit(delivery + Clock::THREAD.now_ns().saturating_sub(now));
    }

    /// Credits a timer signal that stands for `expiries` intervals. Returns whether it started a source.
    pub fn on_tick(
        &mut self,
        sources: &Sources,
        ledger: &mut Ledger,
        expiries: u64,
        was_in_kernel: bool,
        may_slow: bool,
    ) -> bool {
        if self.is_slow {
            if was_in_kernel || !may_slow {
                // So long an interval says little, but perf has kept the debt exact.
                ledger.audit(Clock::THREAD.now_ns().saturating_sub((expiries - 1) * self.interval_ns()));
                ledger.credit_debt(self.interval_ns());
                ledger.credit((expiries - 1) * self.interval_ns());
                self.set_slow(sources, false);
            }
        } else if was_in_kernel || !sources.has_perf() {
            ledger.credit_tick(expiries * self.interval_ns());
            ledger.audit(Clock::THREAD.now_ns());
            self.quiet_ticks = 0;
        } else {
            self.quiet_ticks += 1;
            if self.quiet_ticks >= QUIET_TICKS {
                // Perf loses the expiries that fall in these ticks' own delivery.
                ledger.credit_debt(RUN.timer_step_ns() / 2);
                self.set_slow(sources, may_slow && !ledger.is_behind());
                self.quiet_ticks = 0;
            }
        }
        self.retry(sources)
    }

    fn interval_ns(&self) -> u64 {
        if self.is_slow { SLOW_TIMER_STEPS * RUN.timer_step_ns() } else { RUN.period_ns() }
    }

    fn set_slow(&mut self, sources: &Sources, is_slow: bool) {
        if core::mem::replace(&mut self.is_slow, is_slow) != is_slow
            && let Some(timer) = sources.timer()
        {
            timer.set(random_up_to(self.interval_ns()), self.interval_ns());
        }
    }
}
