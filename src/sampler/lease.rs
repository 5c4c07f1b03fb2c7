//! How long `sigprof record` wants the program's profile to go on.
//!
//! The holder of the session's lock sets and ends the lease, and anyone may ask about it.

use super::events::ActiveEvent;
use super::recorder::Recorder;
use super::totals::COLUMNS;
use crate::base::os::clock::Clock;
use crate::base::os::memory;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicU64, AtomicUsize};

#[derive(Clone, Copy)]
pub struct Lease {
    /// On the monotonic clock.
    pub deadline_ns: Option<u64>,
    /// The address of a robust mutex that it holds while it records, in a page that stays mapped.
    pub mutex: usize,
    /// The address of the page in which all its processes count their samples, with a `u32` for each column. Or 0.
    pub tally: usize,
}

/// It shares one cache line, which every signal reads.
#[repr(align(64))]
struct Current {
    /// 0 if there is no lease.
    mutex: AtomicUsize,
    deadline_ns: AtomicU64,
    tally: AtomicUsize,
    holder: AtomicPtr<Recorder>,
    /// Somebody has seen that it is over.
    is_over: AtomicBool,
    /// Its events have been stopped since, and its profile saved.
    is_settled: AtomicBool,
}

// SAFETY: all zeros is a valid atomic.
static CURRENT: Current = unsafe { core::mem::zeroed() };

impl Lease {
    pub fn is_over(&self) -> bool {
        // SAFETY: the page stays, and only its maker can cut the file short.
        let word = unsafe { memory::read_if_mapped(self.mutex as u64) }.map_or(0, u32::from_ne_bytes);
        // The owner's id is cleared when it unlocks, or by the kernel when it dies.
        word & libc::FUTEX_TID_MASK == 0
            || self.deadline_ns.is_some_and(|deadline_ns| Clock::MONOTONIC.now_ns() > deadline_ns)
    }

    pub fn begin(&self, holder: &'static Recorder) {
        CURRENT.holder.store(core::ptr::from_ref(holder).cast_mut(), SeqCst);
        CURRENT.deadline_ns.store(self.deadline_ns.unwrap_or(0), SeqCst);
        CURRENT.tally.store(self.tally, SeqCst);
        CURRENT.is_over.store(false, SeqCst);
        CURRENT.is_settled.store(false, SeqCst);
        CURRENT.mutex.store(self.mutex, SeqCst);
    }
}

/// Call it under the discovery lock, or in a new child.
pub fn end() {
    CURRENT.mutex.store(0, SeqCst);
    CURRENT.tally.store(0, SeqCst);
}

/// Tells `record` of samples that the recorder's file is to have. The process may sleep through its chance to save them.
#[inline]
pub fn tally(recorder: &Recorder, column: usize, samples: u64) {
    let page = CURRENT.tally.load(Relaxed);
    if page != 0 && core::ptr::eq(recorder, CURRENT.holder.load(Relaxed)) {
        // SAFETY: the word is within the page, which stays and holds only counts.
        unsafe { memory::add_if_writable(page + column % COLUMNS * size_of::<u32>(), samples) };
    }
}

/// Whether there is a lease, and it is over. That takes system calls.
#[inline]
pub fn check() -> bool {
    let mutex = CURRENT.mutex.load(Relaxed);
    mutex != 0 && {
        if !CURRENT.is_over.load(Relaxed) && (Lease { deadline_ns: deadline_ns(), mutex, tally: 0 }).is_over()
        {
            CURRENT.is_over.store(true, SeqCst);
        }
        CURRENT.is_over.load(Relaxed)
    }
}

/// What the last `check` found.
#[inline]
fn was_over() -> bool {
    CURRENT.is_over.load(Relaxed) && CURRENT.mutex.load(Relaxed) != 0
}

/// Whether the last `check` found that the event is no longer wanted.
#[inline]
pub fn has_ended_for(event: &ActiveEvent) -> bool {
    was_over() && event.is_owned_by(CURRENT.holder.load(Relaxed))
}

/// On the monotonic clock.
pub fn deadline_for(event: &ActiveEvent) -> Option<u64> {
    deadline_ns()
        .filter(|_| CURRENT.mutex.load(Relaxed) != 0 && event.is_owned_by(CURRENT.holder.load(Relaxed)))
}

fn deadline_ns() -> Option<u64> {
    Some(CURRENT.deadline_ns.load(Relaxed)).filter(|&deadline_ns| deadline_ns != 0)
}

/// The recorder of a lease that was found to be over, until `settle` is called.
#[inline]
pub fn unsettled() -> Option<&'static Recorder> {
    (was_over() && !CURRENT.is_settled.load(SeqCst)).then_some(())?;
    // SAFETY: recorders are never freed.
    unsafe { CURRENT.holder.load(SeqCst).as_ref() }
}

pub fn settle() {
    CURRENT.is_settled.store(true, SeqCst);
}
