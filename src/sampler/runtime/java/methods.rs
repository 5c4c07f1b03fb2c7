//! Gives each place in a Java method a frame, which is named later and outside the handler.
//!
//! Any handler may add a place at any time. Two that add the same one at once get a frame each.
//! A place is added again when its class has been redefined, and the new one hides the old.

use super::Call;
use crate::base::sparse::Sparse;
use crate::sampler::names::{self, NameId};
use core::sync::atomic::Ordering::{AcqRel, Acquire, Relaxed, Release};
use core::sync::atomic::{AtomicBool, AtomicU32, AtomicU64};

pub const UNKNOWN: &[u8] = b"[Java: unknown method]";
const SEGMENT: usize = 1 << 16;
const MAX_PLACES: usize = 1 << 20;
const BUCKET_BITS: u32 = 16;
const NO_INDEX: u16 = u16::MAX;

/// In the order of their coming. Each is a key, which publishes the rest, a frame, the link to the next in its bucket,
/// and the method's version.
static PLACES: Sparse<[AtomicU64; 4], SEGMENT, { MAX_PLACES / SEGMENT }> = Sparse::new();
static COUNT: AtomicU32 = AtomicU32::new(0);
/// A link is a place's number plus one, or 0.
static BUCKETS: Sparse<AtomicU32, { 1 << BUCKET_BITS }, 1> = Sparse::new();
static IS_CLOSED: AtomicBool = AtomicBool::new(false);

pub(super) fn frame_of(call: Call, version: u64) -> Option<u64> {
    (call.method >> 48 == 0).then_some(())?;
    let key = call.method << 16 | u64::from(u16::try_from(call.bytecode_index).unwrap_or(NO_INDEX));
    let bucket = BUCKETS.reach((key.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (64 - BUCKET_BITS)) as usize)?;
    let mut link = bucket.load(Acquire) as usize;
    while let Some([other, frame, next, its_version]) =
        link.checked_sub(1).and_then(|number| PLACES.get(number))
    {
        if other.load(Relaxed) == key {
            let is_current = its_version.load(Relaxed) == version;
            return if is_current { Some(frame.load(Relaxed)) } else { add(key, version, bucket) };
        }
        link = next.load(Relaxed) as usize;
    }
    add(key, version, bucket)
}

#[cold]
fn add(key: u64, version: u64, bucket: &AtomicU32) -> Option<u64> {
    (!IS_CLOSED.load(Relaxed) && count() < MAX_PLACES).then_some(())?;
    let frame = names::reserve()?.frame();
    // Mapping first means that every place that is counted gets written.
    let take = |count: u32| PLACES.reach(count as usize).map(|_| count + 1);
    let number = COUNT.fetch_update(AcqRel, Acquire, take).ok()?;
    let [its_key, its_frame, next, its_version] = PLACES.get(number as usize)?;
    its_frame.store(frame, Relaxed);
    its_version.store(version, Relaxed);
    its_key.store(key, Release);
    let _ = bucket.fetch_update(AcqRel, Acquire, |first| {
        next.store(first.into(), Relaxed);
        Some(number + 1)
    });
    Some(frame)
}

pub fn count() -> usize {
    COUNT.load(Acquire) as usize
}

/// With the version of its method. None until it has been written.
pub fn place(number: usize) -> Option<(Call, u64, NameId)> {
    let [key, frame, _, version] = PLACES.get(number)?;
    let key = Some(key.load(Acquire)).filter(|&key| key != 0)?;
    let bytecode_index = if key as u16 == NO_INDEX { -1 } else { (key as u16).into() };
    Some((
        Call { bytecode_index, method: key >> 16 },
        version.load(Relaxed),
        NameId::of_frame(frame.load(Relaxed))?,
    ))
}

/// From now on nobody can name a new place.
pub fn close() {
    IS_CLOSED.store(true, Relaxed);
}
