//! Java's names for threads. The kernel's are cut at 15 bytes, and some threads never get one.

use super::Hotspot;
use crate::base::tid_map::TidMap;
use crate::sampler::names::NameId;
use core::sync::atomic::AtomicI32;
use core::sync::atomic::Ordering::Relaxed;

static NAMES: TidMap = TidMap::new();
/// Threads that were sampled lately, and may have been renamed. One may hide another until its next sample.
static SAMPLED: [AtomicI32; 256] = [const { AtomicI32::new(0) }; 256];

/// The words for a trace, if Java has named the thread.
#[inline]
pub fn of(tid: i32) -> Option<[u64; 2]> {
    Hotspot::get()?;
    SAMPLED[tid as usize % SAMPLED.len()].store(tid, Relaxed);
    Some([0, NameId::from_index(NAMES.get(tid)? as usize)?.frame()])
}

/// One caller at a time.
pub fn set(tid: i32, name: Option<NameId>) {
    let index = name.map(|name| name.index() as u32);
    if NAMES.get(tid) != index {
        NAMES.remove(tid);
        index.map(|index| NAMES.insert(tid, index));
    }
}

pub fn take_sampled() -> impl Iterator<Item = i32> {
    SAMPLED.iter().filter(|slot| slot.load(Relaxed) != 0).map(|slot| slot.swap(0, Relaxed))
}
