//! What every way in does before anything is sampled.

use super::{boundary, environment, mapped_files, preload, wrap};
use crate::base::event::Engine;
use crate::base::hooks::Hooks;
use crate::base::os::clock::{NANOS_PER_SECOND, is_gvisor};
use crate::base::os::memory::{self, own};
use crate::base::os::perf::PerfEvent;
use crate::base::os::{Errno, file, kernel};
use crate::base::{arch, glibc};
use crate::endpoint;
use crate::error::Error;
use crate::loader::interpose::{self, HookSet};
use crate::loader::{self, Loaded, imports};
use crate::options::Options;
use crate::sampler::hooks::heap;
use crate::sampler::lockstep::trap_signal;
use crate::sampler::runtime::wrappers;
use crate::session::quiet::quietly;
use crate::session::runtime::python;
use crate::session::{self, sandbox};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};

/// The compiler calls these wherever it likes, and so in the handler.
const BUILT_INS: [&str; 6] = ["memcpy", "memmove", "memset", "memcmp", "bcmp", "strlen"];
/// How the names begin that a sanitizer must still see: it has the heap, and keeps track of threads and libraries.
const SANITIZERS_OWN: [&str; 8] =
    ["malloc", "calloc", "realloc", "free", "posix_memalign", "pthread_", "dl", "_"];

/// Otherwise the library does nothing, and `prepare` says why.
pub fn may_wrap() -> bool {
    !arch::is_under_valgrind() && !arch::has_shadow_stack()
}

/// A preloaded library guards the programs that its host starts, even if nothing is ever sampled.
pub fn on_load() {
    if let Some(ours) = Loaded::ours().filter(|ours| may_wrap() && preload::remember(ours)) {
        // If it matters, `prepare` says why.
        let _ = wrap_libc(&ours, ours.is_permanent);
        session::keep_gates();
    }
}

/// For sampling the whole process, now or on request. `is_before_main` says that few of its variables have been set.
pub fn prepare_for(options: &Options, is_before_main: bool) -> Result<(), Error> {
    prepare()?;
    install_hooks(options.hooks(), is_before_main).map_err(cannot_wrap)?;
    if options.has_timeline {
        connect_clock().map_err(cannot_wrap)?;
    }
    if !is_gvisor() && quietly(|_| kernel::version()) < arch::FIRST_WITH_LATE_TIMERS {
        install_hidden(&wrap::INTERRUPTIBLE_HOOKS, is_before_main).map_err(cannot_wrap)?;
    }
    let engine = options.engine;
    let has_perf =
        || quietly(|_| engine.check_perf().and_then(|()| PerfEvent::user_clock(NANOS_PER_SECOND)).is_ok());
    if is_gvisor() {
        install_hidden(&wrap::GVISOR_HOOKS, is_before_main).map_err(cannot_wrap)?;
    } else if engine != Engine::Perf && !wrap::BLOCKING_HOOKS.is_installed() && !has_perf() {
        trap_signal::want();
        // Without them, time that is in step with the tick counts as lost.
        let _ = install_hidden(&wrap::BLOCKING_HOOKS, is_before_main);
    }
    session::prepare()?;
    mapped_files::begin(is_before_main);
    Ok(())
}

/// For each library that is loaded after us, just before its constructors. `address` is in its code.
pub fn on_library(address: usize) {
    mapped_files::on_constructors(address as u64);
    let has_heap = wrap::HEAP_HOOKS.is_installed();
    if (has_heap || python::is_wanted()) && python::Library::is_at(address) {
        let _ = boundary::guarded(|| {
            let mut all = python::Library::all().into_iter().enumerate();
            if let Some((index, library)) = all.find(|(_, library)| library.loaded.range.contains(&address)) {
                python::is_wanted().then(|| python::join_library(&library));
                // SAFETY: no earlier one is loaded.
                (has_heap && index == 0).then(|| unsafe { wrap::python_heap::install(&library) });
            }
            Ok(())
        });
    }
}

fn install_hooks(hooks: Hooks, is_before_main: bool) -> Result<(), Errno> {
    if hooks.heap.is_some() && !wrap::HEAP_HOOKS.is_installed() {
        arch::detect_vector_registers();
        (is_before_main && is_known_allocator()).then(heap::allow_tail_calls);
        install_hidden(&wrap::HEAP_HOOKS, is_before_main)?;
        interpose::forward(endpoint::ALLOCATOR_WRAPPERS, &wrap::HEAP_HOOKS);
        if let Some(library) = python::Library::all().first() {
            // SAFETY: this is the first time, and any other library is loaded later.
            unsafe { wrap::python_heap::install(library) };
        }
    }
    if hooks.has_locks {
        wrap::mutexes::connect().ok_or(Errno(libc::ENOSYS))?;
        install_hidden(&wrap::LOCK_HOOKS, is_before_main)?;
    }
    Ok(())
}

fn connect_clock() -> Result<(), Errno> {
    let get_time = loader::libc_function("clock_gettime").ok_or(Errno(libc::ENOSYS))?;
    // SAFETY: it is that function.
    unsafe { glibc::clock::connect(get_time) };
    Ok(())
}

/// For wrappers that read the clock, and whose frames are left out of stacks.
fn install_hidden(set: &HookSet, is_before_main: bool) -> Result<(), Errno> {
    connect_clock()?;
    wrappers::hide(wrap::blocking::code());
    interpose::install(set, is_before_main)
}

/// Whether the first `malloc` is that of glibc, jemalloc or tcmalloc, and so calls no other function that we wrap.
fn is_known_allocator() -> bool {
    let marks = [c"gnu_get_libc_version", c"mallctl", c"tc_version"];
    let place = loader::first_definition(c"malloc");
    place.is_some_and(|place| marks.iter().any(|mark| loader::definition(place, mark).is_some()))
}

fn cannot_wrap(Errno(cause): Errno) -> Error {
    let text = nix::errno::Errno::from_raw(cause).desc();
    Error::new(cause, format!("cannot get in front of libc's functions: {text}; allow mprotect"))
}

/// It fails where sampling would harm the host.
pub fn prepare() -> Result<(), Error> {
    prepare_once()?;
    sandbox::examine(environment::fork_is_safe_under(), is_in_container);
    Ok(())
}

/// By the marks that Docker, Podman and Kubernetes leave.
fn is_in_container() -> bool {
    environment::is_set(&["KUBERNETES_SERVICE_HOST"])
        || [c"/.dockerenv", c"/run/.containerenv"].iter().any(|path| file::path_status(path).is_ok())
}

fn prepare_once() -> Result<(), Error> {
    static IS_DONE: AtomicBool = AtomicBool::new(false);
    if IS_DONE.load(Acquire) {
        return Ok(());
    }
    let refusal = |message| Error::new(libc::ENOTSUP, message);
    if arch::is_under_valgrind() {
        return Err(refusal("Valgrind simulates the CPU and its signals; profile the program without it"));
    }
    if arch::has_shadow_stack() {
        return Err(refusal(
            "the program has a shadow stack, with which the library is untested; use `sigprof record --outside`",
        ));
    }
    let ours =
        Loaded::ours().ok_or_else(|| refusal("the loader does not list the library; link it dynamically"))?;
    if !loader::list().first().is_some_and(Loaded::is_program) {
        return Err(refusal(
            "after dlmopen, the program's libc is out of reach; load the library with dlopen",
        ));
    }
    if ours.is_program() && loader::is_defined(c"__tsan_init") {
        return Err(refusal(
            "ThreadSanitizer would run inside the signal handler; link with the shared library",
        ));
    }
    wrap_libc(&ours, false).and_then(|()| bypass_sanitizers(&ours)).map_err(cannot_wrap)?;
    arch::detect_signs_of_faults();
    // SAFETY: that is what it gives.
    loader::libc_code().into_iter().for_each(|code| unsafe { glibc::code::connect(code) });
    IS_DONE.store(true, Release);
    Ok(())
}

fn wrap_libc(ours: &Loaded, is_before_main: bool) -> Result<(), Errno> {
    loader::pin_ours(ours);
    keep_unlocked(ours);
    interpose::install(&wrap::HOOKS, is_before_main)
}

/// Our own file is left out of the host's `mlockall`, but not a program or a plug-in that has linked us.
fn keep_unlocked(ours: &Loaded) {
    static IS_DONE: AtomicBool = AtomicBool::new(false);
    if loader::is_our_own_file(&ours.name) && !IS_DONE.swap(true, Relaxed) {
        own::add(ours.range.start, ours.range.len());
        // The loader has mapped it like any other.
        if memory::is_own_file_locked() {
            memory::unlock(ours.range.clone());
        }
    }
}

/// A sanitizer's own versions take locks, and would report our work as the host's.
fn bypass_sanitizers(ours: &Loaded) -> Result<(), Errno> {
    let mut names = if ours.is_program() { Vec::new() } else { BUILT_INS.to_vec() };
    // It also follows descriptors by their numbers, and the endpoint's threads have a table of their own.
    if loader::is_our_own_file(&ours.name) && loader::is_defined(c"__tsan_init") {
        names = imports::names();
        names.retain(|name| !SANITIZERS_OWN.iter().any(|start| name.starts_with(start)));
    }
    names.into_iter().try_for_each(|name| {
        // SAFETY: both are libc's function of that name, or stand for it.
        let rebind = |address| unsafe { imports::rebind(name, |_| address) };
        loader::libc_behind_wrapper(name).map_or(Ok(()), rebind)
    })
}
