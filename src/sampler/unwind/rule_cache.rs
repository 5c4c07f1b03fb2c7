//! The rules of 65,536 addresses, shared by all threads.
//!
//! An entry is one atomic word that holds both key and rule, so anyone may read or write at any time.

use super::rule::Rule;
use crate::sampler::arch::ADDRESS_BITS;
use crate::sampler::os::memory;
use core::sync::atomic::AtomicU64;
use core::sync::atomic::Ordering::Relaxed;

const BUCKET_BITS: u32 = ADDRESS_BITS + Rule::BITS - u64::BITS;
const BUCKETS: usize = 1 << BUCKET_BITS;
const WAYS: usize = 4;

#[repr(align(32))]
struct Bucket([AtomicU64; WAYS]);

static CACHE: [Bucket; BUCKETS] = [const { Bucket([const { AtomicU64::new(0) }; WAYS]) }; BUCKETS];

/// The bucket and the tag together give back the address, so a hit is never a collision.
/// An address too large for that has a tag which no entry has.
#[inline]
fn locate(address: u64) -> (&'static Bucket, u64) {
    let tag = address >> BUCKET_BITS;
    (&CACHE[(address ^ tag) as usize % BUCKETS], tag)
}

#[inline]
pub(super) fn get(address: u64) -> Option<Rule> {
    let (bucket, tag) = locate(address);
    let entry = bucket.0.iter().map(|way| way.load(Relaxed)).find(|entry| entry >> Rule::BITS == tag)?;
    (entry != 0).then_some(Rule((entry & ((1 << Rule::BITS) - 1)) as u32))
}

/// The newest entry goes first. A race loses or repeats an entry, which costs only time.
pub(super) fn put(address: u64, rule: Rule) {
    let (bucket, tag) = locate(address);
    if address >> ADDRESS_BITS != 0 {
        return;
    }
    let mut entry = tag << Rule::BITS | u64::from(rule.0);
    for way in &bucket.0 {
        entry = way.swap(entry, Relaxed);
        if entry == 0 || entry >> Rule::BITS == tag {
            break;
        }
    }
}

/// Takes all the cache's page faults at once.
pub fn populate() {
    memory::populate(CACHE.as_ptr() as usize, size_of_val(&CACHE));
}
