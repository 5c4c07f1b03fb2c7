//! A perf event that signals one thread and holds no descriptor.

use super::file::File;
use super::{Errno, Result};
use crate::sampler::arch::PAGE;

const TYPE_SOFTWARE: u32 = 1;
const TASK_CLOCK: u64 = 1;
const DISABLED: u64 = 1 << 0;
const EXCLUDE_KERNEL: u64 = 1 << 5;
const EXCLUDE_HYPERVISOR: u64 = 1 << 6;
const REMOVE_ON_EXEC: u64 = 1 << 36;
const FLAG_FD_CLOEXEC: usize = 8;
const IOCTL_ENABLE: usize = 0x2400;
const F_SETSIG: i32 = 10;
const F_SETOWN_EX: i32 = 15;
const F_OWNER_TID: i32 = 0;

/// The first version of `perf_event_attr`, which every kernel takes.
#[repr(C)]
#[derive(Default)]
struct Attributes {
    kind: u32,
    size: u32,
    config: u64,
    period: u64,
    sample_type: u64,
    read_format: u64,
    flags: u64,
    wakeup_events: u32,
    breakpoint_type: u32,
    config1: u64,
}

/// The mapped page keeps the event alive, out of reach of a host that closes descriptors.
pub struct Event {
    pub page: usize,
    /// The number that its signals carry in `si_fd`. It is closed, so it is only a label.
    pub label: i32,
}

/// Opens a disabled event on the calling thread's CPU time. It fires only in user mode.
pub fn open_user_clock(period_ns: u64) -> Result<File> {
    let open = |flags: u64| {
        let attributes = Attributes {
            kind: TYPE_SOFTWARE,
            size: size_of::<Attributes>() as u32,
            config: TASK_CLOCK,
            period: period_ns,
            flags: flags | DISABLED | EXCLUDE_KERNEL | EXCLUDE_HYPERVISOR,
            ..Attributes::default()
        };
        // SAFETY: the kernel reads `attributes`.
        unsafe {
            syscall!(SYS_perf_event_open, &raw const attributes, 0, -1_isize, -1_isize, FLAG_FD_CLOEXEC)
        }
    };
    File::adopt(|| match open(REMOVE_ON_EXEC) {
        Err(Errno(libc::EINVAL)) => open(0), // Before Linux 5.13.
        other => other,
    })
}

/// Starts the event, with `signal` going to the thread `tid`.
pub fn start(file: File, tid: i32, signal: i32) -> Result<Event> {
    let (fd, owner) = (file.number(), [F_OWNER_TID, tid]);
    // SAFETY: the kernel reads `owner`, and maps a page at a place of its choosing.
    unsafe {
        syscall!(SYS_fcntl, fd, F_SETOWN_EX, owner.as_ptr())?;
        syscall!(SYS_fcntl, fd, F_SETSIG, signal)?;
        syscall!(SYS_fcntl, fd, libc::F_SETFL, libc::O_ASYNC)?;
        let page = syscall!(SYS_mmap, 0, PAGE, libc::PROT_READ, libc::MAP_SHARED, fd, 0)?;
        syscall!(SYS_ioctl, fd, IOCTL_ENABLE, 0).inspect_err(|_| end(page))?;
        Ok(Event { page, label: fd })
    }
}

/// # Safety
/// `page` came from [`start`] in this process and is ended only once.
pub unsafe fn end(page: usize) {
    // SAFETY: nothing reads the page.
    let _ = unsafe { syscall!(SYS_munmap, page, PAGE) };
}
