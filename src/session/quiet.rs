//! Doing our own work in the middle of the host's.

use crate::base::arch;
use crate::base::os::gate::Gate;
use crate::base::os::{process, signal};
use crate::base::try_lock::{Guard, TryLock};
use crate::sampler::threads::{Thread, registry};

const NAP_NS: u64 = 50_000;
/// At least five seconds. A holder that takes longer is stopped, or is the caller itself.
const MAX_NAPS: u32 = 100_000;

/// Runs `work` with all signals blocked, and on our own stack if the thread has one: the host's may be
/// nearly full. `work` must not panic, and may edit the mask that is then restored.
pub fn quietly<T>(work: impl FnOnce(&mut u64) -> T) -> T {
    quietly_on(registry::current(), work)
}

/// `thread` is the caller's record.
pub fn quietly_on<T>(thread: Option<&Thread>, work: impl FnOnce(&mut u64) -> T) -> T {
    signal::with_all_blocked(|mask| {
        let top = thread.and_then(|thread| thread.stack_to_leave_for(&raw const *mask as usize));
        // SAFETY: nothing is on our stack while the thread runs elsewhere with its signals blocked.
        unsafe { arch::on_stack(top, || work(mask)) }
    })
}

pub fn wait_until<T>(attempt: impl FnMut() -> Option<T>) -> Option<T> {
    nap_until(MAX_NAPS, attempt)
}

/// Outlasts a thread that was preempted, but not one that is blocked.
pub fn wait_briefly<T>(attempt: impl FnMut() -> Option<T>) -> Option<T> {
    nap_until(MAX_NAPS / 100, attempt)
}

fn nap_until<T>(naps: u32, mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
    (0..naps).find_map(|_| {
        attempt().or_else(|| {
            process::sleep(NAP_NS);
            None
        })
    })
}

/// Returns whether the gate is now shut.
pub fn shut(gate: &Gate) -> bool {
    wait_until(|| gate.try_shut()).is_some()
}

pub fn wait_for<T>(lock: &TryLock<T>) -> Option<Guard<'_, T>> {
    wait_until(|| lock.try_lock())
}
