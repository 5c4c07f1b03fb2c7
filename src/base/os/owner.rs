//! The process that our statics belong to. A child that skipped the fork handlers still has its parent's.
//!
//! It is set at load, at a start and in a new child. Anyone may read it.

use super::clock::Clock;
use super::process;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicI32, AtomicU64};

static PID: AtomicI32 = AtomicI32::new(0);
static SINCE_NS: AtomicU64 = AtomicU64::new(0);

pub fn become_owner() {
    PID.store(process::pid(), Relaxed);
    SINCE_NS.store(Clock::MONOTONIC.now_ns(), Relaxed);
}

pub fn since_ns() -> u64 {
    SINCE_NS.load(Relaxed)
}

pub fn pid() -> i32 {
    PID.load(Relaxed)
}

/// False after `vfork` too, where even the memory is the parent's.
pub fn is_caller() -> bool {
    pid() == process::pid()
}
