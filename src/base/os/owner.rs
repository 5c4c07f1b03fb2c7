//! The process that our statics belong to. A child that skipped the fork handlers still has its parent's.
//!
//! It is set at load, at a start and in a new child. Anyone may read it.

use super::process;
use core::sync::atomic::AtomicI32;
use core::sync::atomic::Ordering::Relaxed;

static PID: AtomicI32 = AtomicI32::new(0);

pub fn become_owner() {
    PID.store(process::pid(), Relaxed);
}

pub fn pid() -> i32 {
    PID.load(Relaxed)
}

/// False after `vfork` too, where even the memory is the parent's.
pub fn is_caller() -> bool {
    pid() == process::pid()
}
