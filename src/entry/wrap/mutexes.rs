//! libc's mutexes and read-write locks. A wait for a condition, a semaphore or a barrier is not contention.

use super::contention::{releasing, waiting};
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

/// Trying first tells for sure whether `lock` will wait. But in a process with one thread that costs more than locking, and
/// glibc's try leaves a robust mutex locked if that is beyond recovery. So there a look has to do.
///
/// # Safety
/// `lock` locks the mutex at that address.
#[inline(always)]
unsafe fn locking(mutex: usize, lock: impl Fn() -> c_int) -> c_int {
    // SAFETY: the caller's promise. The flag is libc's or ours, and the function is libc's.
    let is_busy = unsafe {
        let (is_plain, try_lock) = (
            locks::is_plain(mutex),
            std::mem::transmute::<usize, unsafe extern "C" fn(usize) -> c_int>(TRY_LOCK.load(Relaxed)),
        );
        if is_plain && ((*IS_ALONE.load(Relaxed)).load(Relaxed) == 0 || locks::is_locked(mutex)) {
            match try_lock(mutex) {
                0 => return 0,
                status => status == libc::EBUSY,
            }
        } else {
            locks::is_locked(mutex) && locks::owner(mutex) != call_dispatch::tid()
        }
    };
    if is_busy { waiting(mutex, lock, judge) } else { lock() }
}

/// These are only looked at, because glibc's tries have had bugs of their own, and scale worse.
#[inline(always)]
fn locking_if(is_busy: bool, rwlock: usize, lock: impl Fn() -> c_int) -> c_int {
    if is_busy { waiting(rwlock, lock, judge) } else { lock() }
}

/// Each of a kind takes the lock and then at most two integers or pointers, but for a wait, which takes its condition first.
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
                fn $lock(real, mutex: usize, deadline: usize) -> c_int {
                    // SAFETY: the host's arguments.
                    unsafe { locking(mutex, #[inline(always)] || real(mutex, deadline)) }
                }
            )*
            #[unsafe(link_section = "sigprof_wrappers")]
            fn pthread_mutex_clocklock(real, mutex: usize, clock: clockid_t, deadline: usize) -> c_int {
                // SAFETY: the host's arguments. Another clock is refused even if the mutex is free.
                unsafe {
                    match clock {
                        libc::CLOCK_REALTIME | libc::CLOCK_MONOTONIC => locking(mutex, #[inline(always)] || real(mutex, clock, deadline)),
                        _ => real(mutex, clock, deadline),
                    }
                }
            }
            $(
                #[unsafe(link_section = "sigprof_wrappers")]
                fn $rwlock(real, rwlock: usize, b: usize, c: usize) -> c_int {
                    // SAFETY: the host's arguments.
                    unsafe { locking_if(locks::$blocks(rwlock), rwlock, #[inline(always)] || real(rwlock, b, c)) }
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
                /// It releases the mutex inside libc.
                #[unsafe(link_section = "sigprof_wrappers")]
                fn $wait(real, condition: usize, mutex: usize, c: usize, d: usize) -> c_int {
                    releasing(mutex, || (), || true);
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
