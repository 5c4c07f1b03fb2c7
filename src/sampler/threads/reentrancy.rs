//! The reentrancy guard, which tells the host's events from those of our own work.

use super::{Thread, registry};
use crate::base::arch::SampledRegisters;
use crate::base::os::process;
use core::sync::atomic::AtomicI32;
use core::sync::atomic::Ordering::Relaxed;

/// A thread inside `uncounted` that had no record yet, as when it starts the first profile.
static UNREGISTERED: AtomicI32 = AtomicI32::new(0);

/// Events of the calling thread do not count while `work` runs. That is for work on the host's stack, or in libc.
pub fn uncounted<T>(work: impl FnOnce() -> T) -> T {
    let tid = process::tid();
    if let Some(thread) = registry::of_tid(tid) {
        return thread.uncounted(work);
    }
    let is_outermost = UNREGISTERED.swap(tid, Relaxed) != tid;
    let result = work();
    if is_outermost {
        let _ = UNREGISTERED.compare_exchange(tid, 0, Relaxed, Relaxed);
    }
    result
}

impl Thread {
    /// The record is the caller's.
    pub fn uncounted<T>(&self, work: impl FnOnce() -> T) -> T {
        let was_in_own_work = self.is_in_own_work.swap(true, Relaxed);
        let result = work();
        self.is_in_own_work.store(was_in_own_work, Relaxed);
        result
    }

    /// False while it does work of ours.
    #[inline]
    pub fn is_counted(&self) -> bool {
        !self.is_in_own_work.load(Relaxed) && UNREGISTERED.load(Relaxed) != self.tid()
    }

    /// A handler of the host's can be on our stack too, but then that is what the signal interrupted.
    pub fn is_hosts_event(&self, registers: &SampledRegisters, interrupted_sp: Option<u64>) -> bool {
        let is_on_our_stack = self.stack_to_leave_for(registers.sp as usize).is_none();
        !registers.is_in_own_call && (!is_on_our_stack || Some(registers.sp) == interrupted_sp)
    }
}
