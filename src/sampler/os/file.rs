//! Files, kept away from the descriptor numbers that the host uses.

use super::{Errno, Result, gate, process};
use core::ffi::CStr;
use core::sync::atomic::AtomicI32;
use core::sync::atomic::Ordering::Relaxed;

/// Our descriptors start this far below the host's limit, or below 1,024 if that is less.
const HIGH_DESCRIPTORS: u64 = 24;

/// The watcher, which does not share the host's descriptors, or 0.
static PRIVATE_TID: AtomicI32 = AtomicI32::new(0);

pub fn has_private_descriptors() -> bool {
    let tid = PRIVATE_TID.load(Relaxed);
    tid != 0 && tid == process::tid()
}

/// Gives the calling thread an empty table of descriptors. What it opens then never takes a number of the host's.
pub fn leave_hosts_descriptors() -> Result<()> {
    leave_hosts_descriptors_but(None)
}

/// The same, but the new table has a copy of `kept`.
pub fn leave_hosts_descriptors_but(kept: Option<i32>) -> Result<()> {
    const CLOSE_RANGE_UNSHARE: u32 = 2;
    // SAFETY: the host's table is left as it is.
    unsafe {
        // That call came with Linux 5.9.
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

/// The same, for the one such thread that may write the profile's file.
pub fn make_descriptors_private() -> Result<()> {
    leave_hosts_descriptors()?;
    set_private_thread(process::tid());
    Ok(())
}

/// With 0, for when that thread is gone.
pub fn set_private_thread(tid: i32) {
    PRIVATE_TID.store(tid, Relaxed);
}

/// An open descriptor, closed on drop. Until it is `kept`, the host's `dup2` waits for it, so hold it briefly.
pub struct File(i32, Option<gate::Pass>);

/// What tells one file from another.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Identity {
    device: u64,
    inode: u64,
}

impl Identity {
    pub fn of(status: &libc::stat) -> Self {
        Self { device: status.st_dev, inode: status.st_ino }
    }
}

impl File {
    /// Takes over the descriptor that `open` makes and moves it to a high number. The host expects to
    /// get the low ones, and could close and reuse ours while we work with it. EAGAIN means "later".
    pub(super) fn adopt(open: impl FnOnce() -> Result<usize>) -> Result<Self> {
        if has_private_descriptors() {
            return Ok(Self(open()? as i32, None));
        }
        let floor = process::limit(libc::RLIMIT_NOFILE).min(1024).saturating_sub(HIGH_DESCRIPTORS);
        let pass = gate::DESCRIPTORS.pass().ok_or(Errno(libc::EAGAIN))?;
        let mut low = Self(open()? as i32, Some(pass));
        // SAFETY: no memory is involved.
        match unsafe { syscall!(SYS_fcntl, low.0, libc::F_DUPFD_CLOEXEC, floor.max(3)) } {
            Ok(high) => Ok(Self(high as i32, low.1.take())),
            Err(error @ Errno(libc::EBADF)) => {
                // The host has closed it.
                low.abandon();
                Err(error)
            }
            Err(_) => Ok(low),
        }
    }

    /// The host may now take its number, so check that before each use.
    pub fn kept(mut self) -> Self {
        self.1 = None;
        self
    }

    /// For a number that is the host's again.
    pub fn abandon(self) {
        core::mem::forget(self.kept());
    }

    /// Never blocks, even on a FIFO.
    pub fn open(path: &CStr, flags: i32) -> Result<Self> {
        Self::open_in(libc::AT_FDCWD, path, flags)
    }

    pub(super) fn open_in(directory: i32, path: &CStr, flags: i32) -> Result<Self> {
        let flags = flags | libc::O_CLOEXEC | libc::O_NOCTTY | libc::O_NONBLOCK;
        // SAFETY: the kernel reads the path.
        Self::adopt(|| unsafe { syscall!(SYS_openat, directory, path.as_ptr(), flags, 0o666) })
    }

    pub fn number(&self) -> i32 {
        self.0
    }

    /// Returns how many bytes were read.
    pub fn read_at(&self, buffer: &mut [u8], offset: u64) -> Result<usize> {
        // SAFETY: the kernel writes within `buffer`.
        unsafe { syscall!(SYS_pread64, self.0, buffer.as_mut_ptr(), buffer.len(), offset) }
    }

    pub fn write_all_at(&self, mut bytes: &[u8], mut offset: u64) -> Result<()> {
        while !bytes.is_empty() {
            // SAFETY: the kernel reads within `bytes`.
            let written = unsafe { syscall!(SYS_pwrite64, self.0, bytes.as_ptr(), bytes.len(), offset) }?;
            if written == 0 {
                return Err(Errno(libc::EIO));
            }
            bytes = bytes.get(written..).unwrap_or_default();
            offset += written as u64;
        }
        Ok(())
    }

    pub fn truncate(&self, length: u64) -> Result<()> {
        // SAFETY: no memory is involved.
        unsafe { syscall!(SYS_ftruncate, self.0, length) }.map(drop)
    }

    pub fn can_seek(&self) -> bool {
        // SAFETY: no memory is involved.
        unsafe { syscall!(SYS_lseek, self.0, 0, libc::SEEK_CUR) }.is_ok()
    }

    /// Copies the rest of `source` to this file.
    pub fn copy_from(&self, source: &File) -> Result<()> {
        if descriptor_status(source.0)?.st_size as u64 >= process::limit(libc::RLIMIT_FSIZE) {
            return Err(Errno(libc::EFBIG));
        }
        // SAFETY: no memory is involved.
        while unsafe { syscall!(SYS_sendfile, self.0, source.0, 0, 1_usize << 30) }? != 0 {}
        Ok(())
    }

    /// Takes the advisory lock. False only if another process has it: not every file system has locks.
    pub fn try_lock(&self) -> bool {
        // SAFETY: no memory is involved.
        unsafe { syscall!(SYS_flock, self.0, libc::LOCK_EX | libc::LOCK_NB) != Err(Errno(libc::EWOULDBLOCK)) }
    }

    /// Closing is not enough while a child still has a copy of the descriptor.
    pub fn unlock(&self) {
        // SAFETY: no memory is involved.
        let _ = unsafe { syscall!(SYS_flock, self.0, libc::LOCK_UN) };
    }

    /// Calls `visit` with the name of each entry of a directory.
    pub fn for_each_name(&self, mut visit: impl FnMut(&[u8])) -> Result<()> {
        const NAME_OFFSET: usize = 19;
        let mut buffer = [0_u8; 1024];
        loop {
            // SAFETY: the kernel writes within `buffer`.
            let length = unsafe { syscall!(SYS_getdents64, self.0, buffer.as_mut_ptr(), buffer.len()) }?;
            if length == 0 {
                return Ok(());
            }
            let mut rest = buffer.get(..length).unwrap_or_default();
            while let Some(&[.., low, high, _]) = rest.first_chunk::<NAME_OFFSET>() {
                let size = usize::from(u16::from_ne_bytes([low, high]));
                let name = rest.get(NAME_OFFSET..size).ok_or(Errno(libc::EIO))?;
                visit(name.split(|&byte| byte == 0).next().unwrap_or_default());
                rest = rest.get(size..).unwrap_or_default();
            }
        }
    }
}

impl Drop for File {
    fn drop(&mut self) {
        // SAFETY: the descriptor is ours.
        let _ = unsafe { syscall!(SYS_close, self.0) };
    }
}

fn status_at(directory: i32, path: &CStr, flags: i32) -> Result<libc::stat> {
    // SAFETY: `stat` is plain integers, and the kernel writes one.
    unsafe {
        let mut status: libc::stat = core::mem::zeroed();
        syscall!(SYS_newfstatat, directory, path.as_ptr(), &raw mut status, flags)?;
        Ok(status)
    }
}

pub fn path_status(path: &CStr) -> Result<libc::stat> {
    status_at(libc::AT_FDCWD, path, 0)
}

/// Of a symbolic link itself.
pub fn link_status(path: &CStr) -> Result<libc::stat> {
    status_at(libc::AT_FDCWD, path, libc::AT_SYMLINK_NOFOLLOW)
}

pub fn descriptor_status(fd: i32) -> Result<libc::stat> {
    status_at(fd, c"", libc::AT_EMPTY_PATH)
}

pub fn rename(from: &CStr, to: &CStr) -> Result<()> {
    // SAFETY: the kernel reads both paths.
    unsafe { syscall!(SYS_renameat, libc::AT_FDCWD, from.as_ptr(), libc::AT_FDCWD, to.as_ptr()) }.map(drop)
}

/// Fails with EEXIST if the new name is taken.
pub fn rename_to_free(from: &CStr, to: &CStr) -> Result<()> {
    let (here, flags) = (libc::AT_FDCWD, libc::RENAME_NOREPLACE);
    // SAFETY: the kernel reads both paths.
    match unsafe { syscall!(SYS_renameat2, here, from.as_ptr(), here, to.as_ptr(), flags) } {
        // Not every file system has the flag.
        Err(Errno(libc::EINVAL | libc::ENOSYS)) if link_status(to).is_ok() => Err(Errno(libc::EEXIST)),
        Err(Errno(libc::EINVAL | libc::ENOSYS)) => rename(from, to),
        outcome => outcome.map(drop),
    }
}

pub fn remove(path: &CStr) -> Result<()> {
    // SAFETY: the kernel reads the path.
    unsafe { syscall!(SYS_unlinkat, libc::AT_FDCWD, path.as_ptr(), 0) }.map(drop)
}

/// Returns the length of the target.
pub fn read_link(path: &CStr, target: &mut [u8]) -> Result<usize> {
    // SAFETY: the kernel reads the path and writes within `target`.
    unsafe { syscall!(SYS_readlinkat, libc::AT_FDCWD, path.as_ptr(), target.as_mut_ptr(), target.len()) }
}

/// Writes to a stream, unless that would block, or raise SIGPIPE or SIGXFSZ.
pub fn write_if_ready(fd: i32, bytes: &[u8]) {
    let is_at_limit = |status: libc::stat| {
        status.st_mode & libc::S_IFMT == libc::S_IFREG
            && status.st_size as u64 >= process::limit(libc::RLIMIT_FSIZE)
    };
    if descriptor_status(fd).is_ok_and(is_at_limit) {
        return;
    }
    let mut request = libc::pollfd { fd, events: libc::POLLOUT, revents: 0 };
    let no_wait = super::clock::timespec(0);
    // SAFETY: the kernel updates `request` and reads the rest.
    unsafe {
        let _ = syscall!(SYS_ppoll, &raw mut request, 1, &raw const no_wait, 0, 0);
        if request.revents == libc::POLLOUT {
            let _ = syscall!(SYS_write, fd, bytes.as_ptr(), bytes.len());
        }
    }
}
