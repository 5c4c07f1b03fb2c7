//! A thread's place in guests' profiles: which one it is inside, and what signals it for them.
//!
//! The sources run on between visits, so entering and leaving need no system call. They share the thread's
//! sampling signal with the whole-process profile. A perf event's signal is known for ours by the record in its ring.

use super::ledger::Ledger;
use super::sources::{Sources, next_phase, random_up_to, stretched};
use crate::base::os::clock::Clock;
use crate::base::os::perf::{Attributes, Event, Record, Ring};
use crate::base::os::{Errno, Result, gate, process};
use crate::base::try_lock::TryLock;
use crate::sampler::guest::Guest;
use crate::sampler::run::Engine;
use crate::sampler::signals;
use core::sync::atomic::Ordering::{Relaxed, Release, SeqCst};
use core::sync::atomic::{AtomicI32, AtomicPtr, AtomicU8, AtomicU64};

/// Never freed: it stays with a thread's record. Only the thread enters, leaves and starts the clock's
/// sources, and only the watcher sets a trap. Anyone may stop either.
pub struct Seat {
    inside: AtomicPtr<Guest>,
    /// The shortest period of the guests that it has entered, or 0 while it is not in use.
    period_ns: AtomicU64,
    /// Of the guest for which it was last prepared.
    engine: AtomicU8,
    /// 0 while it has no sources.
    signal: AtomicI32,
    clock: Sources,
    /// A breakpoint where the sleeping thread will go on.
    trap: Sources,
    /// The time that the watcher has seen it asleep.
    pub waited_ns: AtomicU64,
    /// The watcher's notes: the thread's CPU clock at the last look, and where the trap is.
    pub last_cpu_ns: AtomicU64,
    pub trap_address: AtomicU64,
    pace: TryLock<Pace>,
}

/// Touched only by the thread itself.
#[derive(Default)]
struct Pace {
    period_ns: u64,
    ledger: Ledger,
    is_first_period: bool,
    /// A gate was shut.
    wants_perf: bool,
}

/// Takes the records of an event, and returns how many expiries they stand for.
fn drain(ring: &Ring) -> u64 {
    let mut expiries = 0;
    ring.drain(&Attributes::default(), |record| {
        expiries += u64::from(matches!(record, Record::Sample { .. }))
    });
    expiries
}

fn start_event(open: impl FnOnce() -> Result<Event>, tid: i32, signal: i32) -> Result<Ring> {
    let _pass = gate::FORKS.pass().ok_or(Errno(libc::EAGAIN))?;
    let event = open()?;
    signals::add_label(event.send_signals(tid, signal)?);
    event.start(1)
}

impl Seat {
    pub fn new() -> Self {
        Self {
            inside: AtomicPtr::default(),
            period_ns: AtomicU64::new(0),
            engine: AtomicU8::new(0),
            signal: AtomicI32::new(0),
            clock: Sources::none(),
            trap: Sources::none(),
            waited_ns: AtomicU64::new(0),
            last_cpu_ns: AtomicU64::new(0),
            trap_address: AtomicU64::new(0),
            pace: TryLock::new(Pace::default()),
        }
    }

    #[inline]
    pub fn inside(&self) -> Option<&'static Guest> {
        // SAFETY: guests are never freed.
        unsafe { self.inside.load(SeqCst).as_ref() }
    }

    pub fn is_inside(&self, guest: &Guest) -> bool {
        self.inside().is_some_and(|other| core::ptr::eq(other, guest))
    }

    /// False if it is inside already, or the guest is not open, or the sources do not suit the guest.
    #[inline]
    pub fn try_enter(&self, guest: &'static Guest) -> bool {
        if self.inside().is_some() {
            return false;
        }
        // Shutting a guest stores its phase and then reads the seats, so one of us sees the other.
        self.inside.store(core::ptr::from_ref(guest).cast_mut(), SeqCst);
        let may_stay = guest.is_open() && (1..=guest.period_ns()).contains(&self.period_ns.load(Relaxed));
        if !may_stay {
            self.leave();
        }
        may_stay
    }

    #[inline]
    pub fn leave(&self) {
        self.inside.store(core::ptr::null_mut(), Release);
    }

    /// Asks for sources that suit the guest too. The caller holds the session's lock, and then refreshes the thread.
    pub fn prepare_for(&self, guest: &Guest, engine: Engine) {
        let old = Some(self.period_ns.load(Relaxed)).filter(|&old| old != 0);
        self.engine.store(engine as u8, Relaxed);
        self.period_ns.store(old.unwrap_or(u64::MAX).min(guest.period_ns()), SeqCst);
    }

    /// A seccomp filter, which the caller may have gained since the last time, might kill the host for asking.
    fn may_open_events(&self) -> bool {
        self.engine.load(Relaxed) == Engine::Perf as u8 || !process::is_sandboxed()
    }

    pub fn is_in_use(&self) -> bool {
        self.period_ns.load(SeqCst) != 0
    }

    pub fn has_sources(&self) -> bool {
        self.clock.has_perf() || self.clock.timer().is_some()
    }

    pub fn has_perf(&self) -> bool {
        self.clock.has_perf()
    }

    pub fn signal(&self) -> Option<i32> {
        Some(self.signal.load(SeqCst)).filter(|&signal| signal != 0)
    }

    /// Nobody is inside through it, and nobody will be until `prepare_for`.
    pub fn retire(&self) {
        self.leave();
        self.period_ns.store(0, SeqCst);
        self.stop_sources();
    }

    /// Returns the signal that they used.
    fn stop_sources(&self) -> i32 {
        let signal = self.signal.swap(0, SeqCst);
        self.clock.stop();
        self.trap.stop();
        signal
    }

    /// The sources did not come along into a child.
    ///
    /// # Safety
    /// The caller is the only thread of a new child.
    pub(super) unsafe fn after_fork(&self) {
        self.clock.forget();
        self.trap.forget();
        self.signal.store(0, Relaxed);
        // SAFETY: the caller's promise.
        drop(unsafe { self.pace.seize() });
    }

    /// Makes the calling thread's sources send `signal`, or stops them.
    pub(super) fn use_signal(&self, signal: Option<i32>) {
        let Some(mut pace) = self.pace.try_lock() else { return };
        let period_ns = self.period_ns.load(SeqCst);
        let signal = signal.filter(|_| period_ns != 0);
        if (signal, period_ns) == (self.signal(), pace.period_ns) {
            return;
        }
        signals::discard_ours(self.stop_sources());
        let Some(signal) = signal else { return };
        let step_ns = period_ns.max(Clock::thread_ticks(0).resolution_ns());
        let ledger = Ledger::new(period_ns, step_ns, Clock::THREAD.now_ns(), random_up_to(period_ns) - 1);
        *pace = Pace { period_ns, ledger, is_first_period: true, wants_perf: false };
        self.signal.store(signal, SeqCst);
        let phase_ns = random_up_to(period_ns);
        self.clock.start_timer(Clock::thread_ticks(0), signal, signals::GUEST_TICK, phase_ns, period_ns);
        self.start_perf(&mut pace, signal);
    }

    fn start_perf(&self, pace: &mut Pace, signal: i32) {
        pace.wants_perf = false;
        if self.engine.load(Relaxed) != Engine::Timer as u8 && self.may_open_events() {
            let whole = stretched(pace.period_ns);
            let period = if pace.is_first_period { next_phase(whole) } else { whole };
            match start_event(|| Event::user_clock(period), process::tid(), signal) {
                Ok(ring) => self.clock.put_ring(ring),
                Err(Errno(cause)) => pace.wants_perf = cause == libc::EAGAIN,
            }
        }
        self.stop_if_retired();
    }

    /// Retiring ends the use and then the sources, so one of us sees the other.
    fn stop_if_retired(&self) {
        if !self.is_in_use() {
            self.stop_sources();
        }
    }

    /// Returns how often the calling thread's perf event has fired since it was last asked.
    pub fn take_expiries(&self) -> u64 {
        let Some(ring) = self.clock.take_ring() else { return 0 };
        let expiries = drain(&ring);
        self.clock.put_ring(ring);
        self.stop_if_retired();
        expiries
    }

    /// Returns the CPU time that a signal stands for. `ticks` are the timer's expiries, if it sent the signal.
    pub fn weigh(&self, expiries: u64, ticks: u64, was_in_kernel: bool) -> u64 {
        let Some((mut guard, signal)) = self.pace.try_lock().zip(self.signal()) else { return 0 };
        let pace = &mut *guard;
        if expiries != 0 {
            pace.ledger.credit(stretched(pace.period_ns));
            if core::mem::take(&mut pace.is_first_period) {
                // With its descriptor closed, an event's period can only be changed by replacing it.
                self.clock.stop_perf();
                signals::discard(signal, |origin| origin == signals::Origin::Perf);
                self.start_perf(pace, signal);
            }
        }
        let is_timers = ticks != 0 && (was_in_kernel || !self.clock.has_perf());
        if is_timers {
            pace.ledger.credit_tick(ticks * pace.period_ns);
        }
        if is_timers || pace.ledger.is_audit_due() {
            pace.ledger.audit(Clock::THREAD.now_ns());
        }
        if pace.wants_perf {
            self.start_perf(pace, signal);
        }
        pace.ledger.take_samples() * pace.period_ns
    }

    pub fn has_trap(&self) -> bool {
        self.trap.has_perf()
    }

    /// Has the thread `tid` signalled when it reaches `address`. Unlike a signal now, that ends no wait.
    pub fn set_trap(&self, tid: i32, address: u64) {
        self.trap.stop();
        let Some(signal) = self.signal().filter(|_| self.may_open_events()) else { return };
        if let Ok(ring) = start_event(|| Event::at_instruction(address, tid), tid, signal) {
            self.trap.put_ring(ring);
            self.trap_address.store(address, Relaxed);
            if self.signal() != Some(signal) {
                self.trap.stop();
            }
        }
    }

    /// Ends the trap if it has fired, and says so. The thread is awake, so one that has not was set too late.
    pub fn take_trap(&self) -> bool {
        self.trap.take_ring().is_some_and(|ring| {
            let has_fired = ring.has_records();
            ring.end();
            has_fired
        })
    }
}
