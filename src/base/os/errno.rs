//! libc's errno, which belongs to the host.

/// For calling the host's code. A host that gave us a function has a C library on this thread.
#[inline]
pub fn keeping_errno<T>(work: impl FnOnce() -> T) -> T {
    // SAFETY: libc returns the address of this thread's errno.
    unsafe {
        let errno = *libc::__errno_location();
        let result = work();
        *libc::__errno_location() = errno;
        result
    }
}
