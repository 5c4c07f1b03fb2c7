//! What a recorder counts about each of its events.

use crate::base::event::MAX_EVENTS;
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

/// A sample's column says which event it is of. The program's events come first, and then those of requests.
pub const COLUMNS: usize = 2 * MAX_EVENTS;

/// Anyone may add to it or read it.
pub struct Total(AtomicU64);

impl Total {
    pub const fn new() -> Self {
        Self(AtomicU64::new(0))
    }

    pub fn add(&self, amount: u64) {
        self.0.fetch_add(amount, Relaxed);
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
    pub recorded: Total,
    /// The value of `recorded` at which the next save is due.
    pub save_at: Total,
    /// The same on the monotonic clock.
    pub save_at_ns: Total,
    pub cut: Total,
    pub guessed: Total,
    /// Traces, not samples.
    pub evictions: Total,
    /// Refused by the filter, or taken during a delay.
    pub filtered: Total,
    /// Never put into a table.
    pub missed: Total,
    /// Recorded, and then not written.
    pub unwritten: Total,
    /// How often a thread has started each engine.
    pub perf_starts: Total,
    pub timer_starts: Total,
    /// The errno with which a thread was last refused its counter, or 0. It is the last field.
    pub refusal: Total,
}

const FIELDS: usize = core::mem::offset_of!(Totals, refusal) / size_of::<Total>() + 1;

impl Totals {
    pub const fn new() -> Self {
        // SAFETY: all zeros is a valid atomic.
        unsafe { core::mem::zeroed() }
    }

    pub fn reset(&self) {
        // SAFETY: it is nothing but totals, which all have the same size and alignment.
        let fields = unsafe { &*(&raw const *self).cast::<[Total; FIELDS]>() };
        fields.iter().for_each(|field| field.set(0));
    }

    pub fn lost(&self) -> u64 {
        self.missed.get() + self.unwritten.get()
    }
}
