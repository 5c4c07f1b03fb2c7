//! Mapping memory, and reading memory that may not be there.

use super::{Errno, Result, process};
use crate::sampler::arch::{ADDRESS_BITS, PAGE};
use core::ops::Range;

/// Returns the address of zeroed memory, which costs nothing until it is touched.
pub fn map(length: usize) -> Result<usize> {
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
    // SAFETY: the kernel picks an unused place, and the advice changes no contents.
    unsafe {
        let address = syscall!(SYS_mmap, 0, length, libc::PROT_READ | libc::PROT_WRITE, flags, -1_isize, 0)?;
        let _ = syscall!(SYS_madvise, address, length, libc::MADV_NOHUGEPAGE);
        Ok(address)
    }
}

/// # Safety
/// The range came from [`map`] and nothing uses it.
pub unsafe fn unmap(address: usize, length: usize) {
    // SAFETY: the caller's promise.
    let _ = unsafe { syscall!(SYS_munmap, address, length) };
}

/// Zeroes whole pages by giving them back.
///
/// # Safety
/// The pages are private, began as zeros, and nothing else uses them meanwhile.
pub unsafe fn discard(address: usize, length: usize) {
    // SAFETY: the caller's promise. The kernel refuses if the host has locked its memory.
    unsafe {
        if syscall!(SYS_madvise, address, length, libc::MADV_DONTNEED).is_err() {
            core::ptr::write_bytes(address as *mut u8, 0, length);
        }
    }
}

/// Makes a page fault when touched, without splitting its mapping. Does nothing before Linux 6.13.
///
/// # Safety
/// The page is ours and unused.
pub unsafe fn install_guard(address: usize) {
    const MADV_GUARD_INSTALL: i32 = 102;
    // SAFETY: the caller's promise.
    let _ = unsafe { syscall!(SYS_madvise, address, PAGE, MADV_GUARD_INSTALL) };
}

/// Whether the page of `address` can be read at this moment.
pub fn is_readable(address: u64) -> bool {
    const NO_SUCH_OPERATION: i32 = -1;
    let word = address & !7;
    // SAFETY: the kernel reads the new mask before it rejects the operation, so nothing changes.
    word != 0
        && unsafe { syscall!(SYS_rt_sigprocmask, NO_SUCH_OPERATION, word, 0, 8) } == Err(Errno(libc::EINVAL))
}

/// Whether the whole pages of `range` surely do not lie in one mapping.
pub fn is_divided(range: Range<u64>) -> bool {
    let impossible_length = (1_u64 << ADDRESS_BITS).wrapping_sub(range.start);
    // SAFETY: the kernel checks the range first, and then cannot grow it in place over the main stack.
    unsafe {
        syscall!(SYS_mremap, range.start, range.end.wrapping_sub(range.start), impossible_length, 0)
            == Err(Errno(libc::EFAULT))
    }
}

/// Fills `buffer`, of a page at most, from any address. False if that cannot be read.
pub fn copy_checked(address: u64, buffer: &mut [u8]) -> bool {
    let Some(last) = address.checked_add((buffer.len() as u64).saturating_sub(1)) else {
        return false;
    };
    // The kernel's copy is safe even from another thread's munmap, but sandboxes forbid it.
    if !process::is_sandboxed() {
        let local = [buffer.as_mut_ptr() as usize, buffer.len()];
        let remote = [address as usize, buffer.len()];
        // SAFETY: the kernel writes within `buffer`, and checks the source.
        match unsafe {
            syscall!(SYS_process_vm_readv, process::tid(), local.as_ptr(), 1, remote.as_ptr(), 1, 0)
        } {
            Ok(length) => return length == buffer.len(),
            Err(Errno(libc::EFAULT)) => return false,
            Err(_) => {}
        }
    }
    let readable = is_readable(address) && is_readable(last);
    if readable {
        // SAFETY: both pages were readable a moment ago.
        unsafe { core::ptr::copy(address as *const u8, buffer.as_mut_ptr(), buffer.len()) };
    }
    readable
}

/// Reads one value from any address.
pub fn read_checked<T: Plain>(address: u64) -> Option<T> {
    let mut value = T::zeroed();
    copy_checked(address, value.bytes_mut()).then_some(value)
}

/// A type that is just its bytes.
///
/// # Safety
/// It has no padding, and every bit pattern is valid.
pub unsafe trait Plain: Copy {
    fn zeroed() -> Self {
        // SAFETY: every bit pattern is valid.
        unsafe { core::mem::zeroed() }
    }

    fn bytes_mut(&mut self) -> &mut [u8] {
        // SAFETY: every byte is initialised and may take any value.
        unsafe { core::slice::from_raw_parts_mut((&raw mut *self).cast(), size_of::<Self>()) }
    }
}

// SAFETY: an integer.
unsafe impl Plain for u8 {}
// SAFETY: an integer.
unsafe impl Plain for u64 {}
// SAFETY: arrays add no padding.
unsafe impl<T: Plain, const N: usize> Plain for [T; N] {}

pub fn as_bytes<T: Plain>(values: &[T]) -> &[u8] {
    // SAFETY: every byte of a `Plain` value is initialised.
    unsafe { core::slice::from_raw_parts(values.as_ptr().cast(), size_of_val(values)) }
}
