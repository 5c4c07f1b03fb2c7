//! The allocator's functions, which are wrapped once the heap is asked for.
//!
//! Each wrapper passes on all the arguments that any function of its kind has, since allocators give one function several names.

use crate::loader::interpose::hooks;
use crate::sampler::hooks::heap;
use std::ffi::c_int;

/// Apart from its wrapper, so that that saves no registers.
///
/// # Safety
/// The function is `malloc`.
#[inline(never)]
#[unsafe(link_section = "sigprof_wrappers")]
unsafe extern "C-unwind" fn malloc_in_full(
    size: usize,
    real: unsafe extern "C-unwind" fn(usize) -> usize,
) -> usize {
    // SAFETY: the caller's promise.
    heap::allocate(
        size,
        #[inline(always)]
        || unsafe { real(size) },
    )
}

/// For functions whose first argument is the size, and for those whose first is a block to free.
macro_rules! families {
    (allocating: $($($new:ident)|+),*; freeing: $($($delete:ident)|+),*; $($others:tt)*) => {
        hooks! {
            $(
                #[unsafe(link_section = "sigprof_wrappers")]
                fn $($new)|+(real, size: usize, b: usize, c: usize) -> usize {
                    // SAFETY: the host's arguments.
                    heap::allocate(size, #[inline(always)] || unsafe { real(size, b, c) })
                }
            )*
            $(
                #[unsafe(link_section = "sigprof_wrappers")]
                fn $($delete)|+(real, block: usize, b: usize, c: usize) {
                    // SAFETY: the host's arguments.
                    unsafe { real(heap::free(block), b, c) }
                }
            )*
            $($others)*
        }
    };
}

// The mangled names are C++'s `new` and `delete`. Those of libstdc++ call `malloc`, and are left alone.
families! {
    allocating: valloc | __libc_valloc | tc_valloc, pvalloc | __libc_pvalloc | tc_pvalloc, mallocx,
        _Znwm | tc_new, _Znam | tc_newarray, _ZnwmRKSt9nothrow_t | tc_new_nothrow, _ZnamRKSt9nothrow_t | tc_newarray_nothrow,
        _ZnwmSt11align_val_t, _ZnamSt11align_val_t, _ZnwmSt11align_val_tRKSt9nothrow_t, _ZnamSt11align_val_tRKSt9nothrow_t;
    freeing: cfree | tc_cfree, free_sized | tc_free_sized, free_aligned_sized, dallocx, sdallocx,
        _ZdlPv | tc_delete, _ZdaPv | tc_deletearray, _ZdlPvm | tc_delete_sized, _ZdaPvm | tc_deletearray_sized,
        _ZdlPvRKSt9nothrow_t, _ZdaPvRKSt9nothrow_t, _ZdlPvSt11align_val_t, _ZdaPvSt11align_val_t,
        _ZdlPvmSt11align_val_t, _ZdaPvmSt11align_val_t, _ZdlPvSt11align_val_tRKSt9nothrow_t, _ZdaPvSt11align_val_tRKSt9nothrow_t;

    #[unsafe(link_section = "sigprof_wrappers")]
    fn malloc | __libc_malloc | tc_malloc | mi_malloc(real, size: usize) -> usize {
        // SAFETY: the host's argument.
        unsafe { if heap::may_tail_call(size) { real(size) } else { malloc_in_full(size, real) } }
    }

    #[unsafe(link_section = "sigprof_wrappers")]
    fn free | __libc_free | tc_free | mi_free(real, block: usize) {
        // SAFETY: the host's argument.
        unsafe { real(heap::free(block)) }
    }

    #[unsafe(link_section = "sigprof_wrappers")]
    fn calloc | __libc_calloc | tc_calloc | mi_calloc(real, count: usize, size: usize) -> usize {
        // SAFETY: the host's arguments.
        heap::allocate(count.saturating_mul(size), #[inline(always)] || unsafe { real(count, size) })
    }

    #[unsafe(link_section = "sigprof_wrappers")]
    fn realloc | __libc_realloc | tc_realloc | mi_realloc(real, old: usize, size: usize) -> usize {
        // SAFETY: the host's arguments.
        heap::reallocate(old, size, #[inline(always)] || unsafe { real(old, size) })
    }

    #[unsafe(link_section = "sigprof_wrappers")]
    fn reallocarray(real, old: usize, count: usize, size: usize) -> usize {
        // SAFETY: the host's arguments.
        heap::reallocate(old, count.saturating_mul(size), #[inline(always)] || unsafe { real(old, count, size) })
    }

    #[unsafe(link_section = "sigprof_wrappers")]
    fn rallocx(real, old: usize, size: usize, flags: c_int) -> usize {
        // SAFETY: the host's arguments.
        heap::reallocate(old, size, #[inline(always)] || unsafe { real(old, size, flags) })
    }

    #[unsafe(link_section = "sigprof_wrappers")]
    fn memalign | __libc_memalign | tc_memalign(real, alignment: usize, size: usize) -> usize {
        // SAFETY: the host's arguments.
        heap::allocate(size, #[inline(always)] || unsafe { real(alignment, size) })
    }

    #[unsafe(link_section = "sigprof_wrappers")]
    fn aligned_alloc(real, alignment: usize, size: usize) -> usize {
        // SAFETY: the host's arguments.
        heap::allocate(size, #[inline(always)] || unsafe { real(alignment, size) })
    }

    #[unsafe(link_section = "sigprof_wrappers")]
    fn posix_memalign | tc_posix_memalign(real, place: *mut usize, alignment: usize, size: usize) -> c_int {
        let status = std::cell::Cell::new(0);
        heap::allocate(size, #[inline(always)] || {
            // SAFETY: the host's arguments. On success the call has written the block's address.
            unsafe {
                status.set(real(place, alignment, size));
                if status.get() == 0 { place.read_unaligned() } else { 0 }
            }
        });
        status.get()
    }
}
