//! CPython's own allocator, which cuts small objects from large mappings. It is wrapped through `PyMem_SetAllocator`.
//!
//! The wrappers keep the context of the functions that they replace. So a thread that sees half of each still calls
//! a function that fits, and they can be put in at any moment, without the GIL.

use crate::loader::imports;
use crate::sampler::hooks::heap;
use crate::session::runtime::python::Library;
use libc::{pthread_cond_t, pthread_condattr_t};
use std::ffi::{c_char, c_int};
use std::mem::transmute;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Release};

/// `PYMEM_DOMAIN_MEM` and `PYMEM_DOMAIN_OBJ`. The raw domain calls `malloc`.
const MEMORY: usize = 1;
const OBJECTS: usize = 2;

/// `PyMemAllocatorEx`.
#[repr(C)]
#[derive(Default)]
struct Allocator {
    context: usize,
    /// `malloc`, `calloc`, `realloc` and `free`.
    functions: [usize; 4],
}

/// Each domain's own functions. They are stored before its wrappers are put in, and anyone may read them.
static REAL: [[AtomicUsize; 4]; 3] = [const { [const { AtomicUsize::new(0) }; 4] }; 3];

/// CPython's `PyMem_GetAllocator`, `PyMem_SetAllocator` and `_PyMem_GetCurrentAllocatorName`. Anyone may read them.
static API: [AtomicUsize; 3] = [const { AtomicUsize::new(0) }; 3];

/// # Safety
/// No other library that is still loaded has been given.
pub unsafe fn install(library: &Library) {
    let names = [c"PyMem_GetAllocator", c"PyMem_SetAllocator", c"_PyMem_GetCurrentAllocatorName"];
    if let [Some(get), Some(set), Some(name)] = library.symbols(names) {
        API.iter().zip([get, set, name]).for_each(|(slot, function)| slot.store(function, Release));
        let (real, wrapper) = (libc::pthread_cond_init as *const (), make_condition as *const ());
        // SAFETY: the library is loaded, and the wrapper has the function's type.
        unsafe {
            wrap_if_standard();
            // Without it, small objects are missed only if Python replaces its allocator.
            let _ = imports::redirect(
                library.loaded.range.start,
                "pthread_cond_init",
                real as usize,
                wrapper as usize,
            );
        }
    }
}

/// Python makes its GIL each time that it starts, just after it has chosen its allocator. Only its own calls come here.
unsafe extern "C" fn make_condition(
    condition: *mut pthread_cond_t,
    attributes: *const pthread_condattr_t,
) -> c_int {
    // SAFETY: the library is loaded, since it calls us. The arguments are its own.
    unsafe {
        wrap_if_standard();
        libc::pthread_cond_init(condition, attributes)
    }
}

/// An allocator with no name may have ours behind it, or may take ours out when it goes, as `tracemalloc` does.
///
/// # Safety
/// The library in `API` is loaded.
unsafe fn wrap_if_standard() {
    let [get, set, name] = API.each_ref().map(|function| function.load(Acquire));
    // SAFETY: they are those functions, which may be called before Python has started.
    unsafe {
        if !transmute::<usize, unsafe extern "C" fn() -> *const c_char>(name)().is_null() {
            let [get, set] = [get, set].map(|address| transmute::<usize, Access>(address));
            wrap::<MEMORY>(get, set);
            wrap::<OBJECTS>(get, set);
        }
    }
}

type Access = unsafe extern "C" fn(domain: c_int, allocator: *mut Allocator);

/// # Safety
/// They are the functions in `API`.
unsafe fn wrap<const DOMAIN: usize>(get: Access, set: Access) {
    let mut allocator = Allocator::default();
    let wrappers =
        [malloc::<DOMAIN> as *const (), calloc::<DOMAIN> as _, realloc::<DOMAIN> as _, free::<DOMAIN> as _];
    let wrappers = wrappers.map(|wrapper| wrapper as usize);
    // SAFETY: the structure is the one that they take.
    unsafe { get(DOMAIN as c_int, &mut allocator) };
    // Another thread may be putting them in.
    if allocator.functions.iter().zip(wrappers).all(|(&function, wrapper)| function != wrapper) {
        REAL[DOMAIN].iter().zip(allocator.functions).for_each(|(slot, real)| slot.store(real, Release));
        allocator.functions = wrappers;
        // SAFETY: as above.
        unsafe { set(DOMAIN as c_int, &mut allocator) };
    }
}

/// # Safety
/// The arguments are those that the domain's function at this place takes. It ignores any others.
#[inline(always)]
unsafe fn call<const DOMAIN: usize, const PLACE: usize>(context: usize, a: usize, b: usize) -> usize {
    type Function = unsafe extern "C" fn(usize, usize, usize) -> usize;
    // SAFETY: the caller's promise. The function was stored before the wrapper could be called.
    unsafe { transmute::<usize, Function>(REAL[DOMAIN][PLACE].load(Acquire))(context, a, b) }
}

#[unsafe(link_section = "sigprof_wrappers")]
unsafe extern "C" fn malloc<const DOMAIN: usize>(context: usize, size: usize) -> usize {
    // SAFETY: the host's arguments.
    heap::allocate(
        size,
        #[inline(always)]
        || unsafe { call::<DOMAIN, 0>(context, size, 0) },
    )
}

#[unsafe(link_section = "sigprof_wrappers")]
unsafe extern "C" fn calloc<const DOMAIN: usize>(context: usize, count: usize, size: usize) -> usize {
    // SAFETY: the host's arguments.
    heap::allocate(
        count.saturating_mul(size),
        #[inline(always)]
        || unsafe { call::<DOMAIN, 1>(context, count, size) },
    )
}

#[unsafe(link_section = "sigprof_wrappers")]
unsafe extern "C" fn realloc<const DOMAIN: usize>(context: usize, old: usize, size: usize) -> usize {
    // SAFETY: the host's arguments.
    heap::reallocate(
        old,
        size,
        #[inline(always)]
        || unsafe { call::<DOMAIN, 2>(context, old, size) },
    )
}

#[unsafe(link_section = "sigprof_wrappers")]
unsafe extern "C" fn free<const DOMAIN: usize>(context: usize, block: usize) {
    // SAFETY: the host's arguments.
    unsafe { call::<DOMAIN, 3>(context, heap::free(block), 0) };
}
