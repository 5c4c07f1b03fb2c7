//! Tells the host's events from those of our own work.

use super::{Thread, registry};
use crate::base::arch::SampledRegisters;
use crate::base::os::perf::Record;
use crate::base::os::process;
use crate::sampler::counting::Counting;
use crate::sampler::run::RUN;
use crate::sampler::totals::TOTALS;
use core::sync::atomic::AtomicI32;
use core::sync::atomic::Ordering::Relaxed;

/// An excused thread that had no record yet, as when it starts the first profile.
static STRANGER: AtomicI32 = AtomicI32::new(0);

/// Events of the calling thread do not count while `work` runs. That is for work on the host's stack, or in libc.
pub fn excused<T>(work: impl FnOnce() -> T) -> T {
    let tid = process::tid();
    if let Some(thread) = registry::of_tid(tid) {
        return thread.excused(work);
    }
    let is_outermost = STRANGER.swap(tid, Relaxed) != tid;
    let result = work();
    if is_outermost {
        let _ = STRANGER.compare_exchange(tid, 0, Relaxed, Relaxed);
    }
    result
}

impl Thread {
    /// The record is the caller's.
    pub fn excused<T>(&self, work: impl FnOnce() -> T) -> T {
        let was_excused = self.is_excused.swap(true, Relaxed);
        let result = work();
        self.is_excused.store(was_excused, Relaxed);
        result
    }

    pub fn wants_events(&self) -> bool {
        !RUN.is_paused()
            && !RUN.has_expired()
            && !self.is_excused.load(Relaxed)
            && STRANGER.load(Relaxed) != self.tid()
    }

    /// A handler of the host's can be on our stack too, but then that is what the signal interrupted.
    pub fn is_hosts_event(&self, registers: &SampledRegisters, interrupted_sp: Option<u64>) -> bool {
        let is_on_our_stack = self.stack_to_leave_for(registers.sp as usize).is_none();
        !registers.is_in_own_call && (!is_on_our_stack || Some(registers.sp) == interrupted_sp)
    }

    /// Events whose signal has not come yet count as lost. Anyone may call it.
    pub fn stop_sources(&self) {
        if let Some(ring) = self.sources.take_ring() {
            ring.drain(&Counting::current().attributes, |record| match record {
                _ if !self.wants_events() => {}
                Record::Sample { registers, .. } => {
                    _ = TOTALS.missed.add(self.is_hosts_event(&registers, None).into())
                }
                Record::Lost(samples) => _ = TOTALS.missed.add(samples),
            });
            ring.end();
        }
        self.sources.stop();
    }
}
