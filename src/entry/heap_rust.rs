//! The heap of a Rust program whose allocator is not libc's.

use super::own_allocator::{free, reallocate};
use std::alloc::{GlobalAlloc, Layout};

/// Lets heap profiles see a global allocator that does not call `malloc`. Around one that does, it changes nothing.
///
/// ```
/// #[global_allocator]
/// static ALLOCATOR: sigprof::Profiled<std::alloc::System> = sigprof::Profiled(std::alloc::System);
/// ```
#[derive(Debug, Default)]
pub struct Profiled<A>(pub A);

// SAFETY: each call is passed on as it is, exactly once.
unsafe impl<A: GlobalAlloc> GlobalAlloc for Profiled<A> {
    #[inline(always)]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        reallocate(0, layout.size(), &|| unsafe { self.0.alloc(layout) } as usize) as *mut u8
    }

    #[inline(always)]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        reallocate(0, layout.size(), &|| unsafe { self.0.alloc_zeroed(layout) } as usize) as *mut u8
    }

    #[inline(always)]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller's promise.
        reallocate(block as usize, size, &|| unsafe { self.0.realloc(block, layout, size) } as usize)
            as *mut u8
    }

    #[inline(always)]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        free(block as usize);
        // SAFETY: the caller's promise.
        unsafe { self.0.dealloc(block, layout) }
    }
}
