//! The calls of an allocator that is linked statically. `include/sigprof.h` is generated from this file too.

use super::own_allocator;
use std::ffi::c_void;

/// Tells heap profiles of a new block, for an allocator that malloc does not reach. A NULL block is ignored.
/// Both calls are cheap enough for every block, never allocate or wait, and may come from a signal handler.
#[unsafe(no_mangle)]
#[unsafe(link_section = "sigprof_wrappers")]
pub extern "C" fn profiler_heap_allocated(block: *const c_void, size: usize) {
    if !block.is_null() {
        own_allocator::reallocate(0, size, &|| own_allocator::apart(block as usize));
    }
}

/// Call it before the block can be handed out again. To resize a block, make both calls.
#[unsafe(no_mangle)]
#[unsafe(link_section = "sigprof_wrappers")]
pub extern "C" fn profiler_heap_freed(block: *const c_void) {
    own_allocator::free(own_allocator::apart(block as usize));
}
