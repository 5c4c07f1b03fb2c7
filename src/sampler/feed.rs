//! A copy of each sample, for requests that listen in on a run. A thread that may allocate drains it.

use super::run::Weight;
use super::totals::Counter;
use crate::base::os::{Result, memory};
use crate::base::try_lock::TryLock;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;

const WORDS: usize = 1 << 18;
/// A record is its length, its samples, its value and then its trace.
const HEAD_WORDS: usize = 3;

/// All zeros is empty. Only the holder of its lock touches it.
struct Buffer {
    length: usize,
    words: [u64; WORDS],
}

/// A handler takes the first that is free and has room, so most are never touched.
static BUFFERS: [TryLock<Option<&'static mut Buffer>>; 8] = [const { TryLock::new(None) }; 8];
static IS_ON: AtomicBool = AtomicBool::new(false);
static IS_EXPECTED: AtomicBool = AtomicBool::new(false);
/// The thread that drains may hold a buffer while the feed is off.
static WAS_ON: AtomicBool = AtomicBool::new(false);
/// Samples for which there was no room.
pub static DROPPED: Counter = Counter::new();

#[inline]
pub fn is_on() -> bool {
    IS_ON.load(Relaxed)
}

/// Whether a request could start a run at any moment.
pub fn is_expected() -> bool {
    IS_EXPECTED.load(Relaxed)
}

pub fn set_expected(is_expected: bool) {
    IS_EXPECTED.store(is_expected, Relaxed);
}

/// Call it with all signals blocked.
pub fn turn_on() -> Result<()> {
    WAS_ON.store(true, Relaxed);
    for mut slot in BUFFERS.iter().filter_map(TryLock::try_lock).filter(|slot| slot.is_none()) {
        // SAFETY: the mapping is new, zeroed and never unmapped.
        *slot = Some(unsafe { &mut *(memory::map(size_of::<Buffer>())? as *mut Buffer) });
    }
    IS_ON.store(true, Relaxed);
    Ok(())
}

pub fn turn_off() {
    IS_ON.store(false, Relaxed);
}

#[cold]
pub fn push(trace: &[u64], weight: Weight) {
    let push_to = |buffer: &mut Buffer| {
        let room = buffer.words.get_mut(buffer.length..buffer.length + HEAD_WORDS + trace.len())?;
        let head = [trace.len() as u64, weight.samples, weight.value];
        room.iter_mut().zip(head.iter().chain(trace)).for_each(|(slot, word)| *slot = *word);
        buffer.length += room.len();
        Some(())
    };
    if !BUFFERS
        .iter()
        .filter_map(TryLock::try_lock)
        .any(|mut slot| slot.as_deref_mut().and_then(push_to).is_some())
    {
        DROPPED.add(weight.samples);
    }
}

/// Visits the traces so far, but for those of a buffer that is busy. No handler may interrupt it.
pub fn drain(mut visit: impl FnMut(&[u64], Weight)) {
    for mut slot in BUFFERS.iter().filter(|_| WAS_ON.load(Relaxed)).filter_map(TryLock::try_lock) {
        let Some(buffer) = slot.as_deref_mut() else { continue };
        let mut rest = buffer.words.get(..core::mem::take(&mut buffer.length)).unwrap_or_default();
        while let &[length, samples, value, ref after @ ..] = rest
            && let Some((trace, after)) = after.split_at_checked(length as usize)
        {
            visit(trace, Weight { samples, value });
            rest = after;
        }
    }
}

/// # Safety
/// The caller is the only thread of a new child.
pub unsafe fn after_fork() {
    if WAS_ON.load(Relaxed) {
        turn_off();
        // SAFETY: the caller's promise.
        BUFFERS
            .iter()
            .for_each(|lock| unsafe { lock.seize() }.iter_mut().for_each(|buffer| buffer.length = 0));
    }
}
