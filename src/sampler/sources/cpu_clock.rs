//! A thread's CPU time: a perf event for its user time, and a timer on the kernel's tick for the rest.
//!
//! Neither fires inside a system call, so neither interrupts one (but see `entry/wrap/interruptible.rs`).
//! A thread with no perf event has all its time measured by the timer.

use super::cpu_account::CpuAccount;
use super::fault_ticks::{FaultTicks, Hint};
use super::handles::{Handles, Wiring, start_signalling};
use super::phase::{next_phase, random_up_to};
use super::stride::Stride;
use crate::base::arch::{Context, WasInKernel};
use crate::base::event::Engine;
use crate::base::os::Errno;
use crate::base::os::clock::{Clock, tick_ns};
use crate::base::os::memory::read_checked;
use crate::base::os::perf::{PerfEvent, Ring, rate};
use crate::sampler::signals;
use crate::sampler::totals::Totals;
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

/// After this many ticks in user mode in a row, the timer slows down: perf is measuring everything.
const QUIET_TICKS: u8 = 64;
const SLOW_TIMER_STEPS: u64 = 8;
/// How late a first signal may be, on top of half its period, and still be the first expiry.
const DELIVERY_NS: u64 = 40_000;
/// No kernel's tick is longer.
const NEVER_THROTTLED_NS: u64 = 10_000_000;

/// What the kernel allows, or 0. It is set once, after a first sample, so that a start need not read it.
static LEAST_PERIOD_NS: AtomicU64 = AtomicU64::new(0);

/// What a signal says about one clock.
#[derive(Clone, Copy)]
pub struct ClockSignal {
    has_perf_fired: bool,
    /// The timer's expiries, if it sent the signal.
    ticks: u64,
    was_in_kernel: WasInKernel,
    /// Nothing else depends on the timer's rate.
    may_slow: bool,
}

impl ClockSignal {
    #[inline]
    pub fn new(has_perf_fired: bool, ticks: u64, context: &Context, may_slow: bool) -> Self {
        let was_in_kernel = if ticks == 0 { WasInKernel::No } else { context.was_in_kernel(read_checked) };
        Self { has_perf_fired, ticks, was_in_kernel, may_slow }
    }
}

pub struct CpuClock {
    account: CpuAccount,
    /// While the first, random period runs: its length, and the thread's clock when it began. Otherwise zeros.
    first_period: (u64, u64),
    /// A CPU time that the thread is unlikely to reach, or 0. Until a tick finds that it has, the thread is on probation:
    /// it has a perf event only for a first sample that is due before that time.
    lifetime_ns: u32,
    /// The tick that ended the probation stands for the thread's clock up to here, so perf does not. Later it is 0.
    covered_us: u32,
    stride: Stride,
    wiring: Wiring,
    engine: Engine,
    /// A gate was shut.
    wants_perf: bool,
    quiet_ticks: u8,
    is_slow: bool,
    fault_ticks: FaultTicks,
}

impl CpuClock {
    /// `lifetime_ns` is the guess of `lifetimes` for a new thread, or 0.
    pub fn new(period_ns: u64, engine: Engine, lifetime_ns: u64) -> Self {
        // A long guess would save little.
        let lifetime_ns =
            u32::try_from(lifetime_ns).ok().filter(|_| lifetime_ns <= period_ns / 2).unwrap_or(0);
        // A new thread's clock has only just started.
        let now_ns = if lifetime_ns == 0 { Clock::THREAD.now_ns() } else { 0 };
        let (step_ns, carry) = (period_ns.max(tick_ns()), random_up_to(period_ns) - 1);
        let account = CpuAccount::new(period_ns, step_ns, now_ns, carry);
        let wiring = Wiring::default();
        Self {
            account,
            first_period: (0, 0),
            lifetime_ns,
            covered_us: 0,
            stride: Stride::ONE,
            wiring,
            engine,
            wants_perf: false,
            quiet_ticks: 0,
            is_slow: false,
            fault_ticks: FaultTicks::new(),
        }
    }

    /// The account goes on from any earlier start. `totals` learn which engine it got.
    pub fn start(&mut self, handles: &Handles, wiring: Wiring, totals: Option<&Totals>) {
        (self.wiring, self.quiet_ticks, self.is_slow) = (wiring, 0, false);
        self.start_first_period(handles, totals);
        self.set_stride(match wiring.may_slow && handles.has_perf() && !self.is_on_probation() {
            true => Stride::usual(self.allowed_period_ns(), self.step_ns()),
            false => Stride::ONE,
        });
        let interval_ns = self.interval_ns();
        handles.start_ticks(Clock::thread_ticks(0), wiring, random_up_to(interval_ns), interval_ns);
        if self.is_on_probation() && handles.timer().is_none() {
            self.end_probation(handles, totals);
        }
    }

    fn is_on_probation(&self) -> bool {
        self.lifetime_ns != 0
    }

    fn step_ns(&self) -> u64 {
        self.period_ns().max(tick_ns())
    }

    pub fn period_ns(&self) -> u64 {
        self.account.period()
    }

    /// A period that divided the tick would keep landing in the tick's own signal.
    fn perf_period_ns(&self) -> u64 {
        self.allowed_period_ns() + self.allowed_period_ns() * 31 / 1000
    }

    /// If the kernel would throttle the period, each signal stands for several.
    fn allowed_period_ns(&self) -> u64 {
        self.period_ns().max(LEAST_PERIOD_NS.load(Relaxed).min(NEVER_THROTTLED_NS))
    }

    #[inline]
    pub fn has_records(&self) -> bool {
        self.wiring.is_shared
    }

    /// Whether its perf event has fired since it was last asked. A thread's only one has if perf sent the signal.
    #[inline]
    pub fn has_fired(&self, handles: &Handles, is_from_perf: bool) -> bool {
        if self.has_records() { handles.with_ring(Ring::skip_records) == Some(true) } else { is_from_perf }
    }

    /// Returns the samples that the signal stands for.
    #[inline]
    pub fn weigh(
        &mut self,
        handles: &Handles,
        signal: ClockSignal,
        totals: impl Fn() -> Option<&'static Totals>,
    ) -> u64 {
        if signal.has_perf_fired && self.first_period.0 != 0 {
            self.end_first_period(handles, totals());
        } else if signal.has_perf_fired {
            self.credit_perf(handles);
        }
        if signal.ticks != 0 && self.is_on_probation() {
            self.check_probation(handles, signal, totals());
        } else if signal.ticks != 0 {
            self.credit_ticks(handles, signal);
            if self.wants_perf {
                self.start_first_period(handles, totals());
            }
        }
        self.account.take_samples()
    }

    /// Takes `samples` back, adds time that the CPU clock does not show, and returns the samples that this makes.
    pub fn add_time(&mut self, samples: u64, ns: i64) -> u64 {
        self.account.adjust(samples, ns)
    }

    /// For a signal of the fine timer.
    pub fn weigh_fine(&mut self, ns: u64) -> u64 {
        self.account.credit_estimate(ns);
        self.account.take_samples()
    }

    /// Gives up on the CPU time that no sample stands for, but for `slack_ns` of it. Returns it as samples.
    pub fn write_off(&mut self, slack_ns: u64) -> u64 {
        self.account.write_off(Clock::THREAD.now_ns(), slack_ns)
    }

    fn start_first_period(&mut self, handles: &Handles, totals: Option<&Totals>) {
        let length = next_phase(self.wiring.tick.index(), self.perf_period_ns());
        if !self.is_on_probation() || length <= self.lifetime_ns.into() {
            self.start_perf(handles, length, totals);
            self.lifetime_ns *= u32::from(handles.has_perf());
        }
        self.first_period = if handles.has_perf() { (length, Clock::THREAD.now_ns()) } else { (0, 0) };
    }

    /// User time up to the guess is covered by the threads that drew an early sample. The first tick after that stands for
    /// one interval, and perf takes over from the end of it.
    #[cold]
    fn check_probation(&mut self, handles: &Handles, signal: ClockSignal, totals: Option<&Totals>) {
        let (now_ns, lifetime_ns) = (Clock::THREAD.now_ns(), u64::from(self.lifetime_ns));
        let was_in_kernel = self.was_in_kernel(signal, false);
        Stride::note_tick(was_in_kernel);
        let span_ns = signal.ticks * self.interval_ns();
        if was_in_kernel || now_ns > lifetime_ns {
            self.account.credit(span_ns);
        }
        if now_ns > lifetime_ns {
            self.covered_us = u32::try_from((lifetime_ns + span_ns) / 1000).unwrap_or(0);
            self.end_probation(handles, totals);
        }
    }

    fn end_probation(&mut self, handles: &Handles, totals: Option<&Totals>) {
        self.lifetime_ns = 0;
        self.stop_perf(handles);
        self.start_first_period(handles, totals);
    }

    /// Whether the tick that ended the probation already stands for this moment.
    #[cold]
    fn is_covered(&mut self) -> bool {
        if Clock::THREAD.now_ns() / 1000 >= self.covered_us.into() {
            self.covered_us = 0;
        }
        self.covered_us != 0
    }

    fn stop_perf(&self, handles: &Handles) {
        handles.stop_perf();
        // Without records, a signal that the old event left pending would pass for the next one's.
        if !self.has_records() {
            signals::discard_ours(self.wiring.signal);
        }
    }

    fn start_perf(&mut self, handles: &Handles, period: u64, totals: Option<&Totals>) {
        let Wiring { tid, signal, is_shared, .. } = self.wiring;
        let start = || start_signalling(PerfEvent::user_clock(period)?, tid, signal, is_shared.into());
        let outcome = self.engine.check_perf().and_then(|()| handles.start_perf(start));
        self.wants_perf = outcome == Err(Errno(libc::EAGAIN));
        if let Some(totals) = totals.filter(|_| !self.wants_perf) {
            if outcome.is_ok() { &totals.perf_starts } else { &totals.timer_starts }.add(1);
        }
    }

    #[inline]
    fn credit_perf(&mut self, handles: &Handles) {
        self.stride.count_perf_signal();
        if self.covered_us != 0 && self.is_covered() {
            return;
        }
        self.account.credit(self.perf_period_ns());
        if self.account.is_audit_due() {
            self.account.audit(Clock::THREAD.now_ns());
            if self.account.is_behind() {
                self.set_slow(handles, false);
            }
        }
    }

    /// With its descriptor closed, an event's period can only be changed by replacing it.
    #[cold]
    fn end_first_period(&mut self, handles: &Handles, totals: Option<&Totals>) {
        let ((length, began), now) = (core::mem::take(&mut self.first_period), Clock::THREAD.now_ns());
        // If the first expiry fell in the kernel, this is a repeat, sooner than a real period would be.
        let elapsed = now.saturating_sub(began);
        let is_first = elapsed < length + length / 2 + DELIVERY_NS;
        let is_due = is_first || elapsed >= self.perf_period_ns() && !self.is_on_probation();
        if is_due && (self.covered_us == 0 || !self.is_covered()) {
            self.account.credit(self.perf_period_ns());
        }
        self.stride.count_perf_signal();
        self.stop_perf(handles);
        if self.is_on_probation() {
            return;
        }
        if self.period_ns() < NEVER_THROTTLED_NS && LEAST_PERIOD_NS.load(Relaxed) == 0 {
            let _ = LEAST_PERIOD_NS.compare_exchange(0, rate::least_period_ns().max(1), Relaxed, Relaxed);
        }
        self.start_perf(handles, self.perf_period_ns(), totals);
        // No period covers this signal's own cost. As with any other, it goes to the code that was interrupted.
        let delivery = elapsed.checked_rem(length).unwrap_or(0).min(DELIVERY_NS);
        self.account.credit(delivery + Clock::THREAD.now_ns().saturating_sub(now));
    }

    #[inline]
    fn was_in_kernel(&mut self, signal: ClockSignal, may_speed_up: bool) -> bool {
        let hint = match may_speed_up {
            false => Hint::Ignore,
            true if self.account.is_behind() => Hint::Suspect,
            true => Hint::Ask,
        };
        self.fault_ticks.was_in_kernel(signal.was_in_kernel, signal.ticks * self.interval_ns(), hint)
    }

    fn credit_ticks(&mut self, handles: &Handles, signal @ ClockSignal { ticks, may_slow, .. }: ClockSignal) {
        // Without perf, every tick counts wherever it was.
        let (interval_ns, was_in_kernel) =
            (self.interval_ns(), self.was_in_kernel(signal, handles.has_perf()));
        let account = &mut self.account;
        if self.is_slow {
            if was_in_kernel || !may_slow {
                // So long an interval says little, but perf has kept the debt exact.
                account.audit(Clock::THREAD.now_ns().saturating_sub((ticks - 1) * interval_ns));
                account.credit_debt(interval_ns);
                account.credit((ticks - 1) * interval_ns);
                self.set_slow(handles, false);
            }
            return;
        } else if was_in_kernel || !handles.has_perf() {
            account.credit_tick(ticks * interval_ns);
            account.audit(Clock::THREAD.now_ns());
            self.quiet_ticks = 0;
        } else {
            self.quiet_ticks += 1;
            if self.quiet_ticks >= QUIET_TICKS {
                // Perf loses the expiries that fall in these ticks' own delivery.
                account.credit_debt(account.step() / 2);
                let is_slow = may_slow && !account.is_behind();
                self.set_slow(handles, is_slow);
                self.quiet_ticks = 0;
            }
        }
        Stride::note_tick(was_in_kernel);
        self.set_stride(match may_slow && handles.has_perf() && !self.fault_ticks.wants_every_tick() {
            true => self.stride.next(ticks * interval_ns, self.allowed_period_ns(), self.step_ns()),
            false => Stride::ONE,
        });
        if let Some(timer) = handles.timer().filter(|_| !self.is_slow && self.interval_ns() != interval_ns) {
            // Each tick stands for half an interval on either side.
            timer.set(interval_ns.midpoint(self.interval_ns()), self.interval_ns());
        }
    }

    fn set_stride(&mut self, stride: Stride) {
        self.stride = stride;
        self.account.set_step(u64::from(stride.steps) * self.step_ns());
    }

    fn interval_ns(&self) -> u64 {
        match self.stride.steps {
            _ if self.is_slow => SLOW_TIMER_STEPS * self.step_ns(),
            _ if self.fault_ticks.wants_every_tick() => self.period_ns().min(tick_ns()),
            1 => self.period_ns(),
            steps => u64::from(steps) * self.step_ns(),
        }
    }

    fn set_slow(&mut self, handles: &Handles, is_slow: bool) {
        if core::mem::replace(&mut self.is_slow, is_slow) != is_slow
            && let Some(timer) = handles.timer()
        {
            self.stride.forget_perf_signals();
            timer.set(random_up_to(self.interval_ns()), self.interval_ns());
        }
    }
}
