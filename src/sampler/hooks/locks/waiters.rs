//! The locks that are being waited for, and how much waiting each has caused since its last release.
//!
//! Anyone may use it at any time. A lock has its slot for as long as any thread has joined that.

use crate::sampler::depot::StackId;
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};

const SLOT_BITS: u32 = 11;
/// Two of a slot's words end in a number of threads.
const COUNT_BITS: u32 = 16;
const COUNT_MASK: u64 = (1 << COUNT_BITS) - 1;

#[repr(align(32))]
pub struct Slot {
    /// The lock's key and the threads that have joined, or 0.
    users: AtomicU64,
    /// A time and the threads that wait. The debt is the present time for each of those, less that time.
    debt: AtomicU64,
    /// Half of a key, and its last `Releaser`.
    releaser: AtomicU64,
}

#[derive(Clone, Copy)]
pub struct Releaser {
    pub stack: StackId,
    /// How many releases it counts for, below 256.
    pub times: u64,
}

// SAFETY: all zeros is a valid atomic.
static SLOTS: [Slot; 1 << SLOT_BITS] = unsafe { core::mem::zeroed() };

/// For a new child, to which the waiters did not come along.
pub fn forget_waiters() {
    for slot in SLOTS.iter().filter(|slot| slot.users.load(Relaxed) != 0) {
        [&slot.users, &slot.debt].iter().for_each(|word| word.store(0, Relaxed));
    }
}

#[inline(always)]
pub(super) fn slot_of(key: usize) -> &'static Slot {
    &SLOTS[key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - SLOT_BITS)]
}

#[inline(always)]
pub fn has_waiters(key: usize) -> bool {
    slot_of(key).users.load(Relaxed) >> COUNT_BITS == key as u64
}

/// None if the slot is another lock's, or is nobody's and may not be claimed.
#[inline(always)]
pub(super) fn join(key: usize, may_claim: bool) -> Option<&'static Slot> {
    let (slot, owner) = (slot_of(key), (key as u64) << COUNT_BITS);
    let add = |users: u64| match users {
        0 => may_claim.then_some(owner + 1),
        _ => (users & !COUNT_MASK == owner && users & COUNT_MASK != COUNT_MASK).then_some(users + 1),
    };
    slot.users.fetch_update(SeqCst, SeqCst, add).ok().map(|_| slot)
}

/// Their ids are no longer good.
pub fn forget_releases() {
    let known = SLOTS.iter().filter(|slot| slot.releaser.load(Relaxed) != 0);
    known.for_each(|slot| slot.releaser.store(0, SeqCst));
}

impl Slot {
    #[inline(always)]
    pub fn begin_wait(&self, now_ns: u64) {
        self.debt.fetch_add(now_ns << COUNT_BITS | 1, SeqCst);
    }

    #[inline(always)]
    pub fn end_wait(&self, now_ns: u64) {
        self.debt.fetch_sub(now_ns << COUNT_BITS | 1, SeqCst);
    }

    /// Returns the waiting that has not been charged yet. A caller whose time is older than another's finds none.
    #[inline(always)]
    pub fn take_debt(&self, now_ns: u64) -> u64 {
        let paid = |word: u64| (word & COUNT_MASK).wrapping_mul(now_ns << COUNT_BITS | 1);
        let owed = |word: u64| paid(word).wrapping_sub(word) as i64 >> COUNT_BITS;
        let pay = |word: u64| (owed(word) > 0 || word & COUNT_MASK == 0).then(|| paid(word));
        self.debt.fetch_update(SeqCst, SeqCst, pay).map_or(0, |word| owed(word).max(0) as u64)
    }

    /// The last to leave gives `charge` any debt.
    #[inline(always)]
    pub fn leave(&self, now_ns: u64, charge: impl Fn(u64)) {
        let _ = self.users.fetch_update(SeqCst, SeqCst, |users| match users & COUNT_MASK {
            0 => None,
            1 => {
                Some(self.take_debt(now_ns)).into_iter().filter(|&ns| ns != 0).for_each(&charge);
                Some(0)
            }
            _ => Some(users - 1),
        });
    }

    #[inline(always)]
    pub fn set_releaser(&self, key: usize, releaser: Releaser) {
        self.releaser.store((key as u64) << 32 | u64::from(releaser.stack.0) << 8 | releaser.times, SeqCst);
    }

    #[inline(always)]
    pub fn releaser(&self, key: usize) -> Option<Releaser> {
        let word = Some(self.releaser.load(SeqCst)).filter(|word| word >> 32 == u64::from(key as u32))?;
        Some(Releaser { stack: StackId(word as u32 >> 8), times: word % 256 })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_release_owes_all_the_waiting_since_the_last() {
        // The times wrap in their 48 bits.
        let (key, start) = (0x7000_1234_5670, (1 << 48) - 150);
        assert!(join(key, false).is_none() && !has_waiters(key));
        let [first, second] =
            [0, 100].map(|at| join(key, true).inspect(|slot| slot.begin_wait(start + at)).unwrap());
        assert!(has_waiters(key));
        assert_eq!([300, 250].map(|at| first.take_debt(start + at)), [500, 0]);
        first.end_wait(start + 310);
        first.leave(start + 310, |_| panic!("another still waits"));
        assert_eq!(second.take_debt(start + 400), 110);
        second.end_wait(start + 420);
        let rest = std::cell::Cell::new(0);
        second.leave(start + 420, |ns| rest.set(ns));
        assert_eq!((rest.get(), has_waiters(key)), (20, false));
    }
}
