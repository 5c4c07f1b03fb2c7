//! Counters that are opened for threads which have not set themselves up yet, so that their first events count too.
//!
//! The holder of the discovery lock opens them. Anyone may take one.

use super::handles::start_counter;
use crate::base::fork::reset_in_child;
use crate::base::os::perf::Ring;
use crate::base::os::process;
use crate::base::os::signal::bit;
use crate::sampler::events::ActiveEvent;
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicU64, AtomicUsize};

/// Further threads count from their first tick.
const CAPACITY: usize = 4096;

struct Entry {
    /// The event's column and then the thread's id, or 0 if it is free.
    key: AtomicU64,
    ring: AtomicUsize,
}

static ENTRIES: [Entry; CAPACITY] =
    [const { Entry { key: AtomicU64::new(0), ring: AtomicUsize::new(0) } }; CAPACITY];
static EVER_USED: AtomicUsize = AtomicUsize::new(0);

reset_in_child! {
    // The child has none of its parent's rings.
    for entry in used() {
        entry.ring.store(0, Relaxed);
        entry.key.store(0, Relaxed);
    }
}

fn used() -> &'static [Entry] {
    ENTRIES.get(..EVER_USED.load(Acquire)).unwrap_or_default()
}

fn key(event: &ActiveEvent, tid: i32) -> u64 {
    (event.column() as u64) << 32 | u64::from(tid as u32)
}

fn find(event: &ActiveEvent, tid: i32) -> Option<&'static Entry> {
    let key = key(event, tid);
    used().iter().find(|entry| entry.key.load(Acquire) == key)
}

impl Entry {
    fn take(&self) -> Option<Ring> {
        // SAFETY: the swap gives the ring to one caller.
        unsafe { Ring::from_word(self.ring.swap(0, AcqRel)) }.inspect(|_| self.key.store(0, Release))
    }
}

/// `signal` is one that the thread cannot block.
#[cold]
pub fn open(event: &ActiveEvent, tid: i32, signal: i32) {
    let counter = event.counter();
    let blocks_traps = || process::blocked_signals(tid).is_none_or(|mask| mask & bit(libc::SIGTRAP) != 0);
    if find(event, tid).is_some() || counter.uses_traps() && blocks_traps() {
        return;
    }
    let Some((index, entry)) = ENTRIES.iter().enumerate().find(|(_, entry)| entry.key.load(Acquire) == 0)
    else {
        return;
    };
    EVER_USED.fetch_max(index + 1, Release);
    // Its first signal may come before the ring is stored.
    entry.key.store(key(event, tid), Release);
    match start_counter(counter, tid, signal) {
        Ok(ring) => entry.ring.store(ring.into_word(), Release),
        Err(_) => entry.key.store(0, Release),
    }
}

pub fn exists(tid: i32) -> bool {
    used().iter().any(|entry| entry.key.load(Acquire) as i32 == tid)
}

pub fn take(event: &ActiveEvent, tid: i32) -> Option<Ring> {
    find(event, tid)?.take()
}

pub fn end_for_thread(tid: i32) {
    end_where(|key| key as i32 == tid);
}

pub fn end_for_event(event: &ActiveEvent) {
    end_where(|key| key >> 32 == event.column() as u64);
}

fn end_where(is_chosen: impl Fn(u64) -> bool) {
    let chosen = used()
        .iter()
        .filter(|entry| Some(entry.key.load(Acquire)).is_some_and(|key| key != 0 && is_chosen(key)));
    chosen.filter_map(Entry::take).for_each(Ring::end);
}
