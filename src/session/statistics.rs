//! The numbers that a profile reports about itself.

use super::recorders::PROFILE;
use crate::base::event::{Event, Unit};
use crate::sampler::events;
use crate::sampler::threads::registry;

/// The state of the running profile, or else of the last one. Samples are counted in periods.
/// With several events, the numbers are those of the first.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Statistics {
    /// The size of this struct. C callers set it.
    #[doc(hidden)]
    pub size: usize,
    /// The time that one sample stands for, or 0 if the event is not time.
    pub period_ns: u64,
    /// Samples with a stack.
    pub samples: u64,
    /// Samples that could not be taken or written. Time in unreachable threads joins them at each flush.
    pub lost_samples: u64,
    /// Samples whose stack does not reach its root.
    pub cut_samples: u64,
    /// Samples with a caller that was found without unwind tables.
    pub guessed_samples: u64,
    /// Stacks that a full table has passed to the file.
    pub evictions: u64,
    /// The size of the file.
    pub file_bytes: u64,
    /// Threads that have a perf event now.
    pub perf_threads: u32,
    /// Threads that have only a timer now.
    pub timer_threads: u32,
    /// Whether a profile has been started and not stopped.
    pub running: bool,
    /// Whether it is paused.
    pub paused: bool,
    /// Keeps later fields out of today's padding.
    #[doc(hidden)]
    pub reserved: [u8; 6],
}

impl Statistics {
    /// `event` is the profile's first.
    pub(super) fn now(event: &Event, file_bytes: u64) -> Self {
        let (totals, running) = (PROFILE.totals(0), PROFILE.is_open());
        let handles = || registry::all().filter_map(|thread| thread.handles(events::at(0)));
        let perf_threads = handles().filter(|it| it.has_perf()).count() as u32;
        let timer_threads = handles().filter(|it| !it.has_perf() && it.timer().is_some()).count() as u32;
        Self {
            size: size_of::<Self>(),
            period_ns: if event.unit == Unit::Nanoseconds { event.sample_value } else { 0 },
            samples: totals.recorded.get().saturating_sub(totals.unwritten.get()),
            lost_samples: totals.lost(),
            cut_samples: totals.cut.get(),
            guessed_samples: totals.guessed.get(),
            evictions: totals.evictions.get(),
            file_bytes,
            perf_threads,
            timer_threads,
            running,
            paused: running && PROFILE.is_paused(),
            reserved: [0; 6],
        }
    }
}
