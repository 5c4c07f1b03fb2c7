//! Events that are counted and not timed: faults, breakpoints, tracepoints and hardware counters.
//!
//! The kernel puts each in the thread's ring, so signals that merge lose nothing. A record also shows
//! whether the event was the host's or came from our own work.

pub mod lent;

use super::signals;
use crate::base::os::Result;
use crate::base::os::perf::attributes::{ATTRIBUTE_WORDS, SAMPLE_CALLERS, TRAP};
use crate::base::os::perf::{Attributes, Event, Ring};
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU64};

/// An argument this large is a negative number, or a request that must fail.
const MAX_ARGUMENT: u64 = 1 << 47;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Counting {
    pub attributes: Attributes,
    /// Each event counts for as much as its argument.
    pub is_weighted: bool,
    /// The tracepoint is of every system call, and so of the one that ends our handler.
    pub skips_signal_returns: bool,
}

/// Written only while nothing runs. Anyone may read.
static ATTRIBUTES: [AtomicU64; ATTRIBUTE_WORDS] = [const { AtomicU64::new(0) }; ATTRIBUTE_WORDS];
static SWITCHES: [AtomicBool; 2] = [const { AtomicBool::new(false) }; 2];

impl Counting {
    pub fn make_current(&self) {
        ATTRIBUTES.iter().zip(self.attributes.to_words()).for_each(|(slot, word)| slot.store(word, Relaxed));
        SWITCHES[0].store(self.is_weighted, Relaxed);
        SWITCHES[1].store(self.skips_signal_returns, Relaxed);
    }

    pub fn current() -> Self {
        let [is_weighted, skips_signal_returns] = SWITCHES.each_ref().map(|switch| switch.load(Relaxed));
        let attributes =
            Attributes::from_words(core::array::from_fn(|index| ATTRIBUTES[index].load(Relaxed)));
        Self { attributes, is_weighted, skips_signal_returns }
    }

    /// Any other signal would be pending while the thread is still in the kernel. It would end a wait,
    /// or restart a fault or a call that then sets off the event again, for ever.
    pub fn uses_traps(&self) -> bool {
        self.attributes.has_flag(TRAP)
    }

    pub fn has_kernel_frames(&self) -> bool {
        self.attributes.sample_type & SAMPLE_CALLERS != 0
    }

    /// What one record stands for.
    pub fn value(&self, argument: u64) -> u64 {
        let each = if self.is_weighted { argument * u64::from(argument < MAX_ARGUMENT) } else { 1 };
        each.saturating_mul(self.attributes.period).min(MAX_ARGUMENT)
    }

    pub fn open(&self, tid: i32) -> Result<Event> {
        let signal_value = if self.uses_traps() { signals::trap_value(tid) } else { 0 };
        let event = Event::open(&Attributes { signal_value, ..self.attributes }, tid)?;
        if self.skips_signal_returns {
            // It is number 15 on the way in, and has none on the way out.
            event.set_filter(c"id != 15 && id >= 0")?;
        }
        Ok(event)
    }

    /// A trap is always SIGTRAP, whatever `signal` is.
    pub fn start(&self, tid: i32, signal: i32) -> Result<Ring> {
        let event = self.open(tid)?;
        if !self.uses_traps() {
            signals::add_label(event.send_signals(tid, signal)?);
        }
        // One system call can hold many events.
        event.start(if self.uses_traps() { 4 } else { 1 })
    }
}
