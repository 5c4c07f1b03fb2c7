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
    let [Some(get), Some(set), Some(name)] = library.symbols(names) else { return };
    API.iter().zip([get, set, name]).for_each(|(slot, function)| slot.store(function, Release));
    let (real, wrapper) = (libc::pthread_cond_init as *const (), make_condition as *const ());
    // SAFETY: the library is loaded, and the wrapper has the function's type.
    unsafe {
        wrap_if(|| true);
        // In a host that has linked Python in, that call may come before Python has started.
        if library.is_alone() {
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
    // SAFETY: the library calls us, so it is loaded, and has the lock that 3.12 takes for the name. The arguments are its own.
    unsafe {
        let name = transmute::<usize, unsafe extern "C" fn() -> *const c_char>(API[2].load(Acquire));
        // An allocator with no name may have ours behind it.
        wrap_if(|| !name().is_null());
        libc::pthread_cond_init(condition, attributes)
    }
}

/// An allocator with a context is left alone. `tracemalloc` would take ours out as it stops, and the debug hooks, if they
/// were set up again, would call themselves through ours.
///
/// # Safety
/// The library in `API` is loaded. No allocator that passes the test calls our wrappers.
unsafe fn wrap_if(test: impl Fn() -> bool) {
    type Access = unsafe extern "C" fn(domain: c_int, allocator: *mut Allocator);
    // SAFETY: they are those functions, which may be called before Python has started.
    let [get, set] =
        [&API[0], &API[1]].map(|function| unsafe { transmute::<usize, Access>(function.load(Acquire)) });
    let mut all =
        [(MEMORY, wrappers::<MEMORY>()), (OBJECTS, wrappers::<OBJECTS>())].map(|(domain, wrappers)| {
            let mut allocator = Allocator::default();
            // SAFETY: the structure is the one that it takes.
            unsafe { get(domain as c_int, &mut allocator) };
            (domain, wrappers, allocator)
        });
    // Another thread may be putting them in.
    let is_unwrapped =
        |own: &[usize; 4], wrappers: &[usize; 4]| own.iter().zip(wrappers).all(|(own, ours)| own != ours);
    if all.iter().all(|(_, wrappers, allocator)| {
        is_unwrapped(&allocator.functions, wrappers) && allocator.context == 0
    }) && test()
    {
        for (domain, wrappers, allocator) in &mut all {
            let own = std::mem::replace(&mut allocator.functions, *wrappers);
            REAL[*domain].iter().zip(own).for_each(|(slot, real)| slot.store(real, Release));
            // SAFETY: as above.
            unsafe { set(*domain as c_int, allocator) };
        }
    }
}

fn wrappers<const DOMAIN: usize>() -> [usize; 4] {
    [malloc::<DOMAIN> as *const (), calloc::<DOMAIN> as _, realloc::<DOMAIN> as _, free::<DOMAIN> as _]
        .map(|it| it as usize)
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
