//! Charges the time that threads wait for a lock to their own stacks, and to those that release the lock.
//!
//! A lock is only a key here, so its memory may be gone. A stack is walked after the wait or the release. A short wait would
//! be outweighed by that, so only some of those are taken, and each counts for the others. Times are on the monotonic clock.

mod waiters;

use super::{HAS_LOCKS, capture, profile};
use crate::base::arch::ThreadWord;
use crate::base::hooks::Kind;
use crate::base::murmur::murmur_hash_64a;
use crate::base::os::gate;
use crate::sampler::depot::{Amount, StackId};
use core::sync::atomic::Ordering::Relaxed;
use waiters::{Releaser, Slot};

pub(super) use waiters::forget_releases;
pub use waiters::has_waiters;

/// Waits of over half of this are all taken.
const SURE_NS: u64 = 64_000;
const MOST_STRIDE: u64 = 16;

/// The key and the start of the thread's wait, for as long as that is in a slot. Otherwise the key is 0.
const WAIT_KEY: ThreadWord<2> = ThreadWord;
const WAIT_BEGAN_NS: ThreadWord<3> = ThreadWord;

/// How many it counts for, or 0 if it is not taken.
#[inline(always)]
fn draw(ns: u64, now_ns: u64) -> u64 {
    let stride = (SURE_NS / ns.max(1)).clamp(1, MOST_STRIDE);
    if murmur_hash_64a(&[now_ns], ns).checked_rem(stride) == Some(0) { stride } else { 0 }
}

#[inline(always)]
pub fn is_on() -> bool {
    HAS_LOCKS.load(Relaxed) && !super::is_paused()
}

fn charge(id: StackId, amount: Amount) {
    id.stack().inspect(|stack| stack.add(amount, profile::is_recording()));
}

/// How a wait ended.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Acquired,
    TimedOut,
    /// It was an error, or a wait for something else.
    NoContention,
}

#[derive(Clone, Copy)]
pub struct Wait {
    began_ns: u64,
}

impl Wait {
    #[inline(never)]
    #[unsafe(link_section = "sigprof_wrappers")]
    pub fn begin(key: usize, now_ns: u64) -> Self {
        abandon_wait();
        if let Some(slot) = waiters::join(key, true) {
            slot.begin_wait(now_ns);
            WAIT_BEGAN_NS.set(now_ns as usize);
            WAIT_KEY.set(key);
        }
        Self { began_ns: now_ns }
    }

    #[inline(never)]
    #[unsafe(link_section = "sigprof_wrappers")]
    pub fn end(self, now_ns: u64, outcome: Outcome) {
        let ns = if outcome == Outcome::NoContention { 0 } else { now_ns.saturating_sub(self.began_ns) };
        match take_wait() {
            Some((slot, key)) => {
                slot.end_wait(WAIT_BEGAN_NS.get() as u64 + ns);
                leave(slot, key, now_ns, outcome == Outcome::Acquired);
            }
            None if ns != 0 && is_on() => charge(StackId::lost(Kind::Release), Amount::times(1, ns)),
            None => {}
        }
        if let times @ 1.. = draw(ns, now_ns)
            && ns != 0
        {
            capture::with_stack(Kind::Wait, false, &mut |id| charge(id, Amount::times(times, ns)));
        }
    }
}

/// None if another lock had the slot, or the wait has been abandoned.
#[inline(always)]
fn take_wait() -> Option<(&'static Slot, usize)> {
    let key = Some(WAIT_KEY.get()).filter(|&key| key != 0)?;
    WAIT_KEY.set(0);
    Some((waiters::slot_of(key), key))
}

/// A thread that was cancelled in a wait, or jumped out of it, would seem to wait for ever.
/// It says otherwise when it ends, or next meets a lock that has waiters.
#[inline(always)]
pub fn abandon_wait() {
    if let Some((slot, key)) = take_wait() {
        let began_ns = WAIT_BEGAN_NS.get() as u64;
        slot.end_wait(began_ns);
        leave(slot, key, began_ns, false);
    }
}

pub(super) fn after_fork() {
    WAIT_KEY.set(0);
    waiters::forget_waiters();
}

/// The last to leave a lock charges what is still owed, which is the time that waking up took.
#[inline(always)]
fn leave(slot: &Slot, key: usize, now_ns: u64, follows_release: bool) {
    slot.leave(now_ns, |ns| {
        if let Some(_pass) = gate::DEPOT.pass().filter(|_| is_on()) {
            let unknown = Releaser { stack: StackId::lost(Kind::Release), times: 1 };
            let releaser = slot.releaser(key).filter(|_| follows_release).unwrap_or(unknown);
            // A long one is too rare to leave to chance.
            let times = if ns > SURE_NS / 2 { 1 } else { releaser.times };
            charge(releaser.stack, Amount { count: 0, value: times * ns });
        }
    });
}

#[derive(Clone, Copy)]
pub struct Release {
    key: usize,
    now_ns: u64,
    /// All the waiting since the release before.
    owed_ns: u64,
    slot: &'static Slot,
}

impl Release {
    /// Call it before the waiters can go on. None if there are none.
    #[inline(never)]
    #[unsafe(link_section = "sigprof_wrappers")]
    pub fn begin(key: usize, now_ns: u64) -> Option<Self> {
        abandon_wait();
        waiters::join(key, false).map(|slot| Self { key, now_ns, owed_ns: slot.take_debt(now_ns), slot })
    }

    /// `is_lock` is asked with all signals blocked.
    #[inline(never)]
    #[unsafe(link_section = "sigprof_wrappers")]
    pub fn end(self, is_released: bool, is_lock: &dyn Fn() -> bool) {
        let earlier = self.slot.releaser(self.key).map(|earlier| earlier.stack);
        let mut releaser = Releaser { stack: earlier.unwrap_or(StackId::lost(Kind::Release)), times: 0 };
        if let times @ 1.. = draw(self.owed_ns, self.now_ns)
            && is_on()
        {
            capture::with_stack(Kind::Release, is_released, &mut |stack| {
                if is_lock() {
                    charge(stack, Amount::times(times, self.owed_ns));
                    releaser = Releaser { stack, times };
                }
            });
        }
        self.slot.set_releaser(self.key, releaser);
        leave(self.slot, self.key, self.now_ns, true);
    }
}
