//! What a profile counts about itself.

use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

/// Anyone may add to it or read it.
pub struct Counter(AtomicU64);

impl Counter {
    pub const fn new() -> Self {
        Self(AtomicU64::new(0))
    }

    /// Returns the new total.
    pub fn add(&self, amount: u64) -> u64 {
        self.0.fetch_add(amount, Relaxed).wrapping_add(amount)
    }

    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }

    pub fn set(&self, total: u64) {
        self.0.store(total, Relaxed);
    }
}

/// Samples are counted in periods: one signal may stand for several, or for none.
#[repr(C, align(64))]
pub struct Totals {
    /// Put into a table.
    pub recorded: Counter,
    /// The value of `recorded` at which the next save is due.
    pub save_at: Counter,
    /// The same on the monotonic clock, for samples that are no measure of time.
    pub save_at_ns: Counter,
    pub cut: Counter,
    pub guessed: Counter,
    /// Traces, not samples.
    pub evictions: Counter,
    /// Refused by the filter, or taken during a delay.
    pub filtered: Counter,
    /// Never put into a table.
    pub missed: Counter,
    /// Recorded, and then not written.
    pub unwritten: Counter,
    /// How often a thread has started each engine.
    pub perf_starts: Counter,
    pub timer_starts: Counter,
    /// The errno with which a thread was last refused its counted event, or 0. It is the last field.
    pub refusal: Counter,
}

const COUNTERS: usize = core::mem::offset_of!(Totals, refusal) / size_of::<Counter>() + 1;

/// Of the profile of the whole process.
pub static TOTALS: Totals = Totals::new();

impl Totals {
    pub const fn new() -> Self {
        // SAFETY: all zeros is a valid atomic.
        unsafe { core::mem::zeroed() }
    }

    pub fn reset(&self) {
        // SAFETY: it is nothing but counters, which all have the same size and alignment.
        let counters = unsafe { &*(&raw const *self).cast::<[Counter; COUNTERS]>() };
        counters.iter().for_each(|counter| counter.set(0));
    }

    pub fn lost(&self) -> u64 {
        self.missed.get() + self.unwritten.get()
    }
}
