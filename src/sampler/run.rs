//! The settings of the running profile.

use super::counting::Counting;
use crate::base::os::clock::Clock;
use crate::base::os::memory;
use core::ffi::{c_int, c_void};
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicU8, AtomicU32, AtomicU64, AtomicUsize};

pub const MAX_DEPTH: usize = 8192;

/// What raises the sampling signal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Engine {
    /// Perf events where a thread can have one, and timers elsewhere.
    #[default]
    Auto,
    /// Perf events. Starting fails if the system forbids them.
    Perf,
    /// POSIX timers, which fire at most once in a kernel tick.
    Timer,
    /// For wall time only: a thread of ours that signals all the others.
    Thread,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    Cpu,
    Wall,
    /// Whatever `counting` has been told.
    Events,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unit {
    Nanoseconds,
    Count,
    Bytes,
}

impl Unit {
    pub fn name(self) -> &'static str {
        match self {
            Self::Nanoseconds => "nanoseconds",
            Self::Count => "count",
            Self::Bytes => "bytes",
        }
    }
}

/// What a trace has gained.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Weight {
    pub samples: u64,
    /// In the run's unit.
    pub value: u64,
}

impl Weight {
    pub fn plus(self, more: Self) -> Self {
        Self {
            samples: self.samples.wrapping_add(more.samples),
            value: self.value.saturating_add(more.value),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Legacy,
    /// With words of 32 bits.
    NarrowLegacy,
    Proto,
    GzipProto,
}

impl Format {
    pub fn is_legacy(self) -> bool {
        matches!(self, Self::Legacy | Self::NarrowLegacy)
    }
}

/// What a profile's file needs to know of its samples.
#[derive(Clone, Copy)]
pub struct Shape {
    pub format: Format,
    pub measure: Measure,
    pub unit: Unit,
    pub engine: Engine,
    pub period_ns: u64,
    /// What one sample stands for, or 0 if that varies.
    pub sample_value: u64,
}

impl Shape {
    /// Whether wall time is measured by signals, which end waits early.
    pub fn signals_sleepers(&self) -> bool {
        self.measure == Measure::Wall && matches!(self.engine, Engine::Timer | Engine::Thread)
    }

    pub fn weight_of(&self, samples: u64) -> Weight {
        Weight { samples, value: samples.wrapping_mul(self.sample_value) }
    }
}

/// Runs in the handler, and returns 0 to drop the sample.
pub type FilterFunction = unsafe extern "C" fn(argument: *mut c_void) -> c_int;

#[derive(Clone, Copy)]
pub struct Settings {
    pub measure: Measure,
    pub unit: Unit,
    /// Of the timers.
    pub period_ns: u64,
    /// What one sample stands for, or 0 if that varies.
    pub sample_value: u64,
    pub counting: Counting,
    pub depth: usize,
    pub engine: Engine,
    pub format: Format,
    pub filter: Option<(FilterFunction, usize)>,
    pub lease: Option<Lease>,
}

/// How long `sigprof record` wants the run to go on.
#[derive(Clone, Copy)]
pub struct Lease {
    /// On the monotonic clock.
    pub deadline_ns: Option<u64>,
    /// The address of a robust mutex that it holds while it records, in a page that stays mapped.
    pub mutex: usize,
}

impl Lease {
    pub fn is_over(&self) -> bool {
        // SAFETY: the page stays, and only its maker can cut the file short.
        let word = unsafe { memory::read_if_mapped(self.mutex as u64) }.map_or(0, u32::from_ne_bytes);
        // The owner's id is cleared when it unlocks, or by the kernel when it dies.
        word & libc::FUTEX_TID_MASK == 0
            || self.deadline_ns.is_some_and(|deadline_ns| Clock::MONOTONIC.now_ns() > deadline_ns)
    }
}

impl Settings {
    pub fn shape(&self) -> Shape {
        let Self { format, measure, unit, engine, period_ns, sample_value, .. } = *self;
        Shape { format, measure, unit, engine, period_ns, sample_value }
    }
}

/// Written only by the holder of the session's lock, but for `expire`, and the settings only while nothing runs.
/// Anyone may read.
#[repr(align(64))]
pub struct Run {
    /// Odd while a profile runs. No two runs share one.
    epoch: AtomicU32,
    period_ns: AtomicU64,
    tick_ns: AtomicU64,
    depth: AtomicUsize,
    engine: AtomicU8,
    format: AtomicU8,
    measure: AtomicU8,
    unit: AtomicU8,
    sample_value: AtomicU64,
    is_paused: AtomicBool,
    /// False during a delay, and in a run that only serves requests.
    writes: AtomicBool,
    /// The run has ended with its lease, and the session has yet to close its file.
    has_expired: AtomicBool,
    filter: AtomicUsize,
    filter_argument: AtomicUsize,
    /// 0 if there is no lease.
    lease_mutex: AtomicUsize,
    deadline_ns: AtomicU64,
}

// SAFETY: all zeros is a valid atomic.
pub static RUN: Run = unsafe { core::mem::zeroed() };

impl Run {
    pub fn configure(&self, settings: &Settings) {
        self.period_ns.store(settings.period_ns, Relaxed);
        self.tick_ns.store(Clock::thread_ticks(0).resolution_ns(), Relaxed);
        self.depth.store(settings.depth, Relaxed);
        self.engine.store(settings.engine as u8, Relaxed);
        self.measure.store(settings.measure as u8, Relaxed);
        self.unit.store(settings.unit as u8, Relaxed);
        self.sample_value.store(settings.sample_value, Relaxed);
        settings.counting.make_current();
        self.format.store(settings.format as u8, Relaxed);
        self.lease_mutex.store(settings.lease.map_or(0, |lease| lease.mutex), Relaxed);
        self.deadline_ns.store(settings.lease.and_then(|lease| lease.deadline_ns).unwrap_or(0), Relaxed);
        self.is_paused.store(false, Relaxed);
        let (filter, argument) =
            settings.filter.map_or((0, 0), |(filter, argument)| (filter as usize, argument));
        self.filter.store(filter, Relaxed);
        self.filter_argument.store(argument, Relaxed);
    }

    pub fn start(&self) {
        self.has_expired.store(false, SeqCst);
        self.epoch.fetch_or(1, SeqCst);
    }

    /// Returns whether it was running.
    pub fn stop(&self) -> bool {
        self.epoch
            .fetch_update(SeqCst, SeqCst, |epoch| (epoch % 2 == 1).then(|| epoch.wrapping_add(1)))
            .is_ok()
    }

    /// Stops a run whose file is still to be closed. The caller holds the discovery lock.
    pub fn expire(&self) -> bool {
        self.is_running() && {
            self.has_expired.store(true, SeqCst);
            self.stop()
        }
    }

    pub fn has_expired(&self) -> bool {
        self.has_expired.load(SeqCst)
    }

    /// For a run that has stopped. Call it under the discovery lock, or in a new child.
    pub fn end_lease(&self) {
        self.has_expired.store(false, SeqCst);
        self.lease_mutex.store(0, SeqCst);
    }

    /// Whether the lanes may hold samples for the file.
    pub fn has_file(&self) -> bool {
        self.is_running() || self.has_expired()
    }

    /// None while nothing runs.
    pub fn epoch(&self) -> Option<u32> {
        Some(self.epoch.load(SeqCst)).filter(|epoch| epoch % 2 == 1)
    }

    pub fn is_running(&self) -> bool {
        self.epoch().is_some()
    }

    pub fn period_ns(&self) -> u64 {
        self.period_ns.load(Relaxed).max(1)
    }

    /// The least time that one signal of a timer stands for.
    pub fn timer_step_ns(&self) -> u64 {
        self.period_ns().max(self.tick_ns())
    }

    pub fn tick_ns(&self) -> u64 {
        self.tick_ns.load(Relaxed)
    }

    pub fn depth(&self) -> usize {
        self.depth.load(Relaxed)
    }

    pub fn has_engine(&self, engine: Engine) -> bool {
        self.engine.load(Relaxed) == engine as u8
    }

    pub fn shape(&self) -> Shape {
        let mut engines = [Engine::Perf, Engine::Timer, Engine::Thread].into_iter();
        Shape {
            format: self.format(),
            measure: self.measure(),
            unit: self.unit(),
            engine: engines.find(|&engine| self.has_engine(engine)).unwrap_or(Engine::Auto),
            period_ns: self.period_ns(),
            sample_value: self.sample_value(),
        }
    }

    pub fn format(&self) -> Format {
        let format = self.format.load(Relaxed);
        [Format::Proto, Format::GzipProto]
            .into_iter()
            .find(|&other| other as u8 == format)
            .unwrap_or(Format::Legacy)
    }

    pub fn measure(&self) -> Measure {
        let measure = self.measure.load(Relaxed);
        [Measure::Wall, Measure::Events]
            .into_iter()
            .find(|&other| other as u8 == measure)
            .unwrap_or(Measure::Cpu)
    }

    pub fn unit(&self) -> Unit {
        let unit = self.unit.load(Relaxed);
        [Unit::Count, Unit::Bytes].into_iter().find(|&other| other as u8 == unit).unwrap_or(Unit::Nanoseconds)
    }

    pub fn sample_value(&self) -> u64 {
        self.sample_value.load(Relaxed)
    }

    pub fn weight_of(&self, samples: u64) -> Weight {
        Weight { samples, value: samples.wrapping_mul(self.sample_value()) }
    }

    pub fn signals_sleepers(&self) -> bool {
        self.shape().signals_sleepers()
    }

    /// Thread 0 is the caller.
    pub fn timer_clock(&self, tid: i32) -> Clock {
        if self.signals_sleepers() { Clock::MONOTONIC } else { Clock::thread_ticks(tid) }
    }

    pub fn deadline_ns(&self) -> Option<u64> {
        Some(self.deadline_ns.load(Relaxed)).filter(|&deadline_ns| deadline_ns != 0)
    }

    /// Whether it has a lease, and that is over.
    #[inline]
    pub fn is_overdue(&self) -> bool {
        let mutex = self.lease_mutex.load(Relaxed);
        mutex != 0 && Lease { deadline_ns: self.deadline_ns(), mutex }.is_over()
    }

    pub fn writes(&self) -> bool {
        self.writes.load(Relaxed)
    }

    pub fn set_writes(&self, writes: bool) {
        self.writes.store(writes, Relaxed);
    }

    pub fn is_paused(&self) -> bool {
        self.is_paused.load(Relaxed)
    }

    pub fn set_paused(&self, is_paused: bool) {
        self.is_paused.store(is_paused, Relaxed);
    }

    /// Call it while holding a lane, so that stopping waits for the filter to return.
    pub fn passes_filter(&self) -> bool {
        // SAFETY: `configure` stored such a function or 0, and whoever gave it promised that it is
        // safe in a handler.
        unsafe {
            core::mem::transmute::<usize, Option<FilterFunction>>(self.filter.load(Relaxed))
                .is_none_or(|filter| keeping_errno(|| filter(self.filter_argument.load(Relaxed) as _)) != 0)
        }
    }
}

/// For calling the host's code. A host that gave us a function has a C library on this thread.
#[inline]
pub fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: libc returns the address of this thread's errno.
    unsafe {
        let errno = *libc::__errno_location();
        let result = work();
        *libc::__errno_location() = errno;
        result
    }
}
