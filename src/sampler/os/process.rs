//! Facts about this process and its threads.

use super::clock::timespec;
use super::file::{File, path_status};
use super::{Errno, Result};
use core::ffi::CStr;

const TASKS: &CStr = c"/proc/self/task";

pub fn pid() -> i32 {
    // SAFETY: no memory is involved.
    unsafe { syscall!(SYS_getpid) }.unwrap_or(0) as i32
}

pub fn tid() -> i32 {
    // SAFETY: no memory is involved.
    unsafe { syscall!(SYS_gettid) }.unwrap_or(0) as i32
}

/// The calling thread's name, padded with NULs.
pub fn thread_name() -> [u64; 2] {
    let mut name = [0; 2];
    // SAFETY: the kernel writes 16 bytes.
    let _ = unsafe { syscall!(SYS_prctl, libc::PR_GET_NAME, name.as_mut_ptr()) };
    name
}

pub fn thread_exists(pid: i32, tid: i32) -> bool {
    // SAFETY: signal 0 is not sent.
    unsafe { syscall!(SYS_tgkill, pid, tid, 0) != Err(Errno(libc::ESRCH)) }
}

pub fn thread_count() -> Result<usize> {
    Ok((path_status(TASKS)?.st_nlink as usize).saturating_sub(2))
}

pub fn for_each_thread(mut visit: impl FnMut(i32)) -> Result<()> {
    File::open(TASKS, libc::O_RDONLY | libc::O_DIRECTORY)?.for_each_name(|name| {
        let tid = name.iter().try_fold(0_i32, |number, &byte| {
            number.checked_mul(10)?.checked_add(char::from(byte).to_digit(10)? as i32)
        });
        tid.into_iter().for_each(&mut visit);
    })
}

/// The soft limit on a resource.
pub fn limit(resource: libc::__rlimit_resource_t) -> u64 {
    let mut limits = [u64::MAX; 2];
    // SAFETY: the kernel writes two words.
    let _ = unsafe { syscall!(SYS_prlimit64, 0, resource, 0, limits.as_mut_ptr()) };
    limits[0]
}

/// Whether a seccomp filter is in force. It may answer an unusual system call by killing the host.
pub fn is_sandboxed() -> bool {
    // SAFETY: no memory is involved.
    !matches!(unsafe { syscall!(SYS_prctl, libc::PR_GET_SECCOMP) }, Ok(0) | Err(Errno(libc::EINVAL)))
}

/// For code that may wait, so never for the sampling handler.
pub fn sleep(ns: u64) {
    let time = timespec(ns);
    // SAFETY: the kernel reads `time`.
    let _ = unsafe { syscall!(SYS_clock_nanosleep, libc::CLOCK_MONOTONIC, 0, &raw const time, 0) };
}
