//! Rust aborts the process when an allocation fails, so work that allocates first looks whether there is room.

use crate::sampler::os::memory;

/// For reading a request, or for starting or ending its sampling.
pub const FOR_REQUEST: usize = 2 << 20;
/// Below the size that glibc maps by itself. Freeing such a block would raise that size for the host too.
const TRIAL_BYTES: usize = 64 << 10;

/// Whether both the kernel and the allocator have more to give. It keeps nothing.
pub fn exists(bytes: usize) -> bool {
    let mut trial = Vec::<u8>::new();
    // SAFETY: nothing refers to the mapping.
    let is_mapped = memory::map(bytes).map(|address| unsafe { memory::unmap(address, bytes) }).is_ok();
    is_mapped && std::hint::black_box(&mut trial).try_reserve_exact(TRIAL_BYTES).is_ok()
}
