//! The fields of glibc's mutexes and read-write locks. Static initialisers make most of them part of its ABI.
//!
//! For each function, the address is that of such a lock, which the caller is about to take.

use core::sync::atomic::AtomicI32;
use core::sync::atomic::Ordering::Relaxed;

const MUTEX_OWNER: usize = 8;
const MUTEX_KIND: usize = 16;
const ROBUST_OR_PRIORITY: i32 = 16 | 32 | 64;
/// The bits above hold a priority ceiling.
const LOCKED: i32 = (1 << 19) - 1;
const RWLOCK_FLAGS: usize = 48;
const PREFERS_WRITERS: i32 = 2;
const WRITE_PHASE: i32 = 1;
const WRITE_LOCKED: i32 = 2;

#[inline(always)]
unsafe fn field(address: usize) -> i32 {
    // SAFETY: the caller's promise.
    unsafe { AtomicI32::from_ptr(address as *mut i32) }.load(Relaxed)
}

/// # Safety
/// See above.
#[inline(always)]
pub unsafe fn is_plain(mutex: usize) -> bool {
    // SAFETY: the caller's promise.
    unsafe { field(mutex + MUTEX_KIND) & ROBUST_OR_PRIORITY == 0 }
}

/// # Safety
/// See above.
#[inline(always)]
pub unsafe fn is_locked(mutex: usize) -> bool {
    // SAFETY: the caller's promise.
    unsafe { field(mutex) & LOCKED != 0 }
}

/// # Safety
/// See above.
#[inline(always)]
pub unsafe fn owner(mutex: usize) -> i32 {
    // SAFETY: the caller's promise.
    unsafe { field(mutex + MUTEX_OWNER) }
}

/// A writer that is still waiting keeps readers out only if the lock prefers it.
///
/// # Safety
/// See above.
#[inline(always)]
pub unsafe fn blocks_readers(rwlock: usize) -> bool {
    // SAFETY: the caller's promise.
    unsafe {
        let state = field(rwlock);
        state & WRITE_LOCKED != 0
            && (state & WRITE_PHASE != 0 || field(rwlock + RWLOCK_FLAGS) == PREFERS_WRITERS)
    }
}

/// # Safety
/// See above.
#[inline(always)]
pub unsafe fn blocks_writers(rwlock: usize) -> bool {
    // SAFETY: the caller's promise.
    unsafe { field(rwlock) & !WRITE_PHASE != 0 }
}
