//! libc's mutexes and read-write locks. A wait for a condition, a semaphore or a barrier is not contention.

use super::contention::{before_release, releasing, waiting};
use crate::base::glibc::locks;
use crate::base::os::call_dispatch;
use crate::loader::first_definition;
use crate::loader::interpose::hooks;
use crate::loader::libc_function;
use crate::sampler::hooks::locks::Outcome;
use libc::{c_int, clockid_t};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicPtr, AtomicU8, AtomicUsize};

/// C11's status for a timeout.
const THRD_TIMEDOUT: c_int = 4;

static NEVER: AtomicU8 = AtomicU8::new(0);
/// `connect` sets these before the wrappers are installed: libc's flag that there is only one thread, and its `trylock`.
static IS_ALONE: AtomicPtr<AtomicU8> = AtomicPtr::new((&raw const NEVER).cast_mut());
static TRY_LOCK: AtomicUsize = AtomicUsize::new(0);

pub fn connect() -> Option<()> {
    first_definition(c"__libc_single_threaded").inspect(|&flag| IS_ALONE.store(flag as _, Relaxed));
    libc_function("pthread_mutex_trylock").map(|function| TRY_LOCK.store(function, Relaxed))
}

fn judge(status: c_int) -> Outcome {
    match status {
        0 | libc::EOWNERDEAD => Outcome::Acquired,
        libc::ETIMEDOUT | THRD_TIMEDOUT => Outcome::TimedOut,
        _ => Outcome::NoContention,
    }
}

/// It takes a lock, and then at most two integers or pointers.
type Lock = unsafe extern "C-unwind" fn(usize, usize, usize) -> c_int;

/// Trying first tells for sure whether `real` will wait. But in a process with one thread that costs more than locking, and
/// glibc's try leaves a robust mutex locked if that is beyond recovery. So there a look has to do.
///
/// # Safety
/// The arguments are the host's for `real`, which locks a mutex.
#[inline(always)]
unsafe fn lock_mutex(mutex: usize, b: usize, c: usize, real: Lock) -> c_int {
    // SAFETY: the caller's promise. The flag is libc's or ours.
    unsafe {
        if (*IS_ALONE.load(Relaxed)).load(Relaxed) == 0 && locks::is_plain(mutex) {
            try_first(mutex, b, c, real)
        } else if locks::is_locked(mutex) {
            wait_unless_owner(mutex, b, c, real)
        } else {
            real(mutex, b, c)
        }
    }
}

/// These three are apart from the wrappers, so that those save no registers.
///
/// # Safety
/// As for `lock_mutex`.
#[inline(never)]
#[unsafe(link_section = "sigprof_wrappers")]
unsafe extern "C-unwind" fn try_first(mutex: usize, b: usize, c: usize, real: Lock) -> c_int {
    // SAFETY: the caller's promise, and `connect` has stored libc's function.
    unsafe {
        match std::mem::transmute::<usize, unsafe extern "C-unwind" fn(usize) -> c_int>(
            TRY_LOCK.load(Relaxed),
        )(mutex)
        {
            0 => 0,
            libc::EBUSY => wait(mutex, b, c, real),
            _ => real(mutex, b, c),
        }
    }
}

/// # Safety
/// As for `lock_mutex`.
#[inline(never)]
#[unsafe(link_section = "sigprof_wrappers")]
unsafe extern "C-unwind" fn wait_unless_owner(mutex: usize, b: usize, c: usize, real: Lock) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        if locks::is_plain(mutex) {
            try_first(mutex, b, c, real)
        } else if locks::owner(mutex) == call_dispatch::tid() {
            real(mutex, b, c)
        } else {
            wait(mutex, b, c, real)
        }
    }
}

/// # Safety
/// The arguments are the host's for `real`.
#[inline(never)]
#[unsafe(link_section = "sigprof_wrappers")]
unsafe extern "C-unwind" fn wait(lock: usize, b: usize, c: usize, real: Lock) -> c_int {
    // SAFETY: the caller's promise.
    waiting(
        lock,
        #[inline(always)]
        || unsafe { real(lock, b, c) },
        judge,
    )
}

/// Read-write locks are only looked at, because glibc's tries have had bugs of their own, and scale worse.
macro_rules! wrapped {
    (
        mutex: $($lock:ident)*;
        rwlock: $($rwlock:ident if $blocks:ident),*;
        unlock: $($unlock:ident)*;
        condition: $($wait:ident)*;
    ) => {
        hooks! {
            $(
                #[unsafe(link_section = "sigprof_wrappers")]
                fn $lock(real, mutex: usize, b: usize, c: usize) -> c_int {
                    // SAFETY: the host's arguments.
                    unsafe { lock_mutex(mutex, b, c, real) }
                }
            )*
            #[unsafe(link_section = "sigprof_wrappers")]
            fn pthread_mutex_clocklock(real, mutex: usize, clock: usize, deadline: usize) -> c_int {
                // SAFETY: the host's arguments. Another clock is refused even if the mutex is free.
                unsafe {
                    match clock as clockid_t {
                        libc::CLOCK_REALTIME | libc::CLOCK_MONOTONIC => lock_mutex(mutex, clock, deadline, real),
                        _ => real(mutex, clock, deadline),
                    }
                }
            }
            $(
                #[unsafe(link_section = "sigprof_wrappers")]
                fn $rwlock(real, rwlock: usize, b: usize, c: usize) -> c_int {
                    // SAFETY: the host's arguments.
                    unsafe { if locks::$blocks(rwlock) { wait(rwlock, b, c, real) } else { real(rwlock, b, c) } }
                }
            )*
            $(
                #[unsafe(link_section = "sigprof_wrappers")]
                fn $unlock(real, lock: usize) -> c_int {
                    // SAFETY: the host's argument.
                    releasing(lock, #[inline(always)] || unsafe { real(lock) }, || true)
                }
            )*
            $(
                #[unsafe(link_section = "sigprof_wrappers")]
                fn $wait(real, condition: usize, mutex: usize, c: usize, d: usize) -> c_int {
                    before_release(mutex);
                    // SAFETY: the host's arguments.
                    unsafe { real(condition, mutex, c, d) }
                }
            )*
        }
    };
}

wrapped! {
    mutex: pthread_mutex_lock pthread_mutex_timedlock mtx_lock mtx_timedlock;
    rwlock: pthread_rwlock_rdlock if blocks_readers, pthread_rwlock_timedrdlock if blocks_readers, pthread_rwlock_clockrdlock if blocks_readers,
        pthread_rwlock_wrlock if blocks_writers, pthread_rwlock_timedwrlock if blocks_writers, pthread_rwlock_clockwrlock if blocks_writers;
    unlock: pthread_mutex_unlock mtx_unlock pthread_rwlock_unlock;
    condition: pthread_cond_wait pthread_cond_timedwait pthread_cond_clockwait cnd_wait cnd_timedwait;
}
