//! The samples of one request, within a budget of memory that all requests share.

use crate::base::event::{Event, Weight};
use crate::base::fork::reset_in_child;
use crate::sampler::threads::fallibly;
use std::collections::HashMap;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// For the stacks of all recordings. One may have half. The samples of further stacks count as lost.
const BUDGET_BYTES: usize = 64 << 20;
const ENTRY_BYTES: usize = 64;

/// Only the owner of the requests adds to it.
static SPENT_BYTES: AtomicUsize = AtomicUsize::new(0);

/// A recording's part of the budget, until it is dropped.
#[derive(Default)]
pub struct Share(usize);

impl Share {
    pub fn bytes(&self) -> usize {
        self.0
    }

    fn grow(&mut self, bytes: usize) -> Option<()> {
        (self.0 + bytes <= BUDGET_BYTES / 2 && SPENT_BYTES.load(Relaxed) + bytes <= BUDGET_BYTES).then(|| {
            SPENT_BYTES.fetch_add(bytes, Relaxed);
            self.0 += bytes;
        })
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        SPENT_BYTES.fetch_sub(self.0, Relaxed);
    }
}

reset_in_child! {
    // The recordings' threads did not come along.
    SPENT_BYTES.store(0, Relaxed);
}

pub struct Recording {
    /// In the order in which they were asked for.
    pub events: Vec<RecordedEvent>,
    /// Since 1970.
    pub started_ns: u64,
    pub duration_ns: u64,
    pub share: Share,
}

pub struct RecordedEvent {
    /// If it was running already, it may not have the interval that was asked for.
    pub event: Event,
    /// Frames, leaf first, and then the thread's tag.
    pub traces: HashMap<Box<[u64]>, Weight>,
    pub lost_samples: u64,
    pub has_used_perf: bool,
    pub has_used_timer: bool,
}

impl RecordedEvent {
    pub fn new(event: Event) -> Self {
        Self { event, traces: HashMap::new(), lost_samples: 0, has_used_perf: false, has_used_timer: false }
    }

    pub(super) fn add(&mut self, trace: &[u64], weight: Weight, share: &mut Share) {
        if let Some(total) = self.traces.get_mut(trace) {
            *total = total.plus(weight);
        } else if self.insert(trace, weight, share).is_none() {
            self.lost_samples += weight.samples;
        }
    }

    /// None if the budget or the memory has run out.
    fn insert(&mut self, trace: &[u64], weight: Weight, share: &mut Share) -> Option<()> {
        let mut copy = Vec::new();
        fallibly(|| copy.try_reserve_exact(trace.len()).and_then(|()| self.traces.try_reserve(1))).ok()?;
        share.grow(size_of_val(trace) + ENTRY_BYTES)?;
        copy.extend_from_slice(trace);
        self.traces.insert(copy.into_boxed_slice(), weight);
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn recordings_have_one_budget() {
        let [mut first, mut second, mut third] = [(); 3].map(|()| Share::default());
        assert_eq!((first.grow(BUDGET_BYTES / 2), first.grow(1)), (Some(()), None));
        assert_eq!((second.grow(BUDGET_BYTES / 2), third.grow(1)), (Some(()), None));
        drop(first);
        assert_eq!(third.grow(1), Some(()));
    }
}
