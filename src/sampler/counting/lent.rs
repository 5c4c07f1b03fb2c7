//! Events that are opened for threads which have not set themselves up yet, so that their first ones count too.
//!
//! The holder of the discovery lock lends. Anyone may take.

use super::Counting;
use crate::base::os::perf::Ring;
use crate::base::os::process;
use crate::base::os::signal::bit;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicI32, AtomicUsize};

/// Further threads count from their first tick.
const MAX_LOANS: usize = 4096;

struct Loan {
    /// 0 if it is free.
    tid: AtomicI32,
    ring: AtomicUsize,
}

static LOANS: [Loan; MAX_LOANS] =
    [const { Loan { tid: AtomicI32::new(0), ring: AtomicUsize::new(0) } }; MAX_LOANS];
static EVER_USED: AtomicUsize = AtomicUsize::new(0);

fn used() -> &'static [Loan] {
    LOANS.get(..EVER_USED.load(Acquire)).unwrap_or_default()
}

/// `signal` is one that the thread cannot block.
#[cold]
pub fn lend(tid: i32, signal: i32) {
    let counting = Counting::current();
    if counting.uses_traps()
        && process::blocked_signals(tid).is_none_or(|mask| mask & bit(libc::SIGTRAP) != 0)
    {
        return;
    }
    let Some((index, loan)) = LOANS.iter().enumerate().find(|(_, loan)| loan.tid.load(Acquire) == 0) else {
        return;
    };
    EVER_USED.fetch_max(index + 1, Release);
    // Its first signal may come before the ring is stored.
    loan.tid.store(tid, Release);
    match counting.start(tid, signal) {
        Ok(ring) => loan.ring.store(ring.into_word(), Release),
        Err(_) => loan.tid.store(0, Release),
    }
}

pub fn exists(tid: i32) -> bool {
    used().iter().any(|loan| loan.tid.load(Acquire) == tid)
}

pub fn take(tid: i32) -> Option<Ring> {
    let loan = used().iter().find(|loan| loan.tid.load(Acquire) == tid)?;
    // SAFETY: the swap gives the ring to one caller.
    unsafe { Ring::from_word(loan.ring.swap(0, AcqRel)) }.inspect(|_| loan.tid.store(0, Release))
}

pub fn end(tid: i32) {
    take(tid).into_iter().for_each(Ring::end);
}

/// For a new child, which has none of its parent's rings.
pub fn forget_all() {
    for loan in used() {
        loan.ring.store(0, Relaxed);
        loan.tid.store(0, Relaxed);
    }
}
