//! Tables of descriptors: the host's, and those that threads of ours have for themselves.

use super::{Result, process};
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicI32, AtomicU8};

const CLOSE_RANGE_UNSHARE: u32 = 2;

/// The id of each `PrivateThread`, or 0.
static PRIVATE_TIDS: [AtomicI32; 2] = [const { AtomicI32::new(0) }; 2];
/// How many of ours in the host's table have each number, modulo the length.
static NUMBERS_IN_USE: [AtomicU8; 2048] = [const { AtomicU8::new(0) }; 2048];

/// The threads that may write a profile's file, and do not share the host's descriptors.
#[derive(Clone, Copy)]
pub enum PrivateThread {
    WallSampler,
    Helper,
}

impl PrivateThread {
    /// With 0, for when it is gone.
    pub fn set(self, tid: i32) {
        PRIVATE_TIDS[self as usize].store(tid, Relaxed);
    }

    pub fn is_caller(self) -> bool {
        let tid = PRIVATE_TIDS[self as usize].load(Relaxed);
        tid != 0 && tid == process::tid()
    }
}

/// For a new child, to which they did not come along.
pub fn forget_private_threads() {
    PRIVATE_TIDS.iter().for_each(|tid| tid.store(0, Relaxed));
}

pub fn are_private() -> bool {
    PrivateThread::WallSampler.is_caller() || PrivateThread::Helper.is_caller()
}

pub(super) fn uses_of(fd: i32) -> &'static AtomicU8 {
    &NUMBERS_IN_USE[fd as usize % NUMBERS_IN_USE.len()]
}

/// If not, the host can close that number with no regard for us.
pub fn may_be_ours(fd: i32) -> bool {
    uses_of(fd).load(SeqCst) != 0
}

/// Gives the calling thread an empty table of descriptors. What it opens then never takes a number of the host's.
/// It fails before Linux 5.9.
pub fn leave_hosts() -> Result<()> {
    // SAFETY: the host's table is left as it is.
    unsafe { syscall!(SYS_close_range, 0, u32::MAX, CLOSE_RANGE_UNSHARE) }.map(drop)
}

/// The same on any kernel, if slowly on an old one. The new table has a copy of `kept`.
pub fn leave_hosts_but(kept: Option<i32>) -> Result<()> {
    // SAFETY: the host's table is left as it is.
    unsafe {
        if syscall!(SYS_close_range, kept.map_or(0, |fd| fd.wrapping_add(1)), u32::MAX, CLOSE_RANGE_UNSHARE)
            .is_err()
        {
            syscall!(SYS_unshare, libc::CLONE_FILES)?;
            let all = 0..process::limit(libc::RLIMIT_NOFILE).min(1 << 20) as i32;
            all.filter(|&fd| Some(fd) != kept).for_each(|fd| _ = syscall!(SYS_close, fd));
        } else if let Some(fd @ 1..) = kept {
            syscall!(SYS_close_range, 0, fd - 1, 0)?;
        }
    }
    Ok(())
}
