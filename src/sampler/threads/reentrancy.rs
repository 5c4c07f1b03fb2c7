//! The reentrancy guard, which tells the host's events from those of our own work.

use super::{Thread, registry};
use crate::base::arch::SampledRegisters;
use crate::base::os::process;
use core::mem::MaybeUninit;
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
    in_marked_frame(|| {
        let is_outermost = UNREGISTERED.swap(tid, Relaxed) != tid;
        let result = work();
        if is_outermost {
            let _ = UNREGISTERED.compare_exchange(tid, 0, Relaxed, Relaxed);
        }
        result
    })
}

fn in_marked_frame<T>(work: impl FnOnce() -> T) -> T {
    let (mut work, mut result) = (Some(work), MaybeUninit::uninit());
    marked_frame(&mut || _ = work.take().map(|work| result.write(work())));
    // SAFETY: the closure has run.
    unsafe { result.assume_init() }
}

#[inline(never)]
#[unsafe(link_section = "sigprof_own_work")]
fn marked_frame(work: &mut dyn FnMut()) {
    work();
    // That keeps the frame, by ruling out a tail call.
    core::hint::black_box(());
}

#[inline]
pub fn has_own_work(frames: &[u64]) -> bool {
    unsafe extern "C" {
        static __start_sigprof_own_work: u8;
        static __stop_sigprof_own_work: u8;
    }
    let code = &raw const __start_sigprof_own_work as u64..&raw const __stop_sigprof_own_work as u64;
    frames.iter().any(|frame| code.contains(frame))
}

impl Thread {
    /// The record is the caller's.
    pub fn uncounted<T>(&self, work: impl FnOnce() -> T) -> T {
        in_marked_frame(|| {
            let was_in_own_work = self.is_in_own_work.swap(true, Relaxed);
            let result = work();
            self.is_in_own_work.store(was_in_own_work, Relaxed);
            result
        })
    }

    /// False while it does work of ours.
    #[inline]
    pub fn is_counted(&self) -> bool {
        !self.is_in_own_work.load(Relaxed) && UNREGISTERED.load(Relaxed) != self.tid()
    }

    /// Whether a stack of the thread's is of our own work. The flag is not enough: a handler of the host's may have
    /// jumped out of that work, and left it set.
    #[inline]
    pub fn is_own_work(&self, frames: &[u64]) -> bool {
        !self.is_counted() && has_own_work(frames)
    }

    /// For the thread itself, when its whole stack is not of our work.
    #[inline]
    pub fn clear_stale_guard(&self) {
        if !self.is_counted() {
            self.is_in_own_work.store(false, Relaxed);
            let _ = UNREGISTERED.compare_exchange(self.tid(), 0, Relaxed, Relaxed);
        }
    }

    /// A handler of the host's can be on our stack too, but then that is what the signal interrupted.
    pub fn is_hosts_event(&self, registers: &SampledRegisters, interrupted_sp: Option<u64>) -> bool {
        let is_on_our_stack = self.stack_to_leave_for(registers.sp as usize).is_none();
        !registers.is_in_own_call && (!is_on_our_stack || Some(registers.sp) == interrupted_sp)
    }
}
