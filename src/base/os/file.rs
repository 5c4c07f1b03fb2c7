//! Files, kept away from the descriptor numbers that the host uses.

use super::descriptors::{self, uses_of};
use super::memory::{Plain, own};
use super::{Errno, Result, gate, process};
use crate::base::arch::MIN_PAGE;
use crate::base::text::{Text, parse_number};
use core::ffi::CStr;
use core::mem::ManuallyDrop;
use core::sync::atomic::Ordering::SeqCst;

/// Our descriptors start this far below the host's limit, or below 1,024 if that is less.
const HIGH_DESCRIPTORS: u64 = 24;

/// An open descriptor, closed on drop. Until it is `kept`, the host's `dup2` and `close` wait for it, so hold it briefly.
pub struct File {
    number: i32,
    is_in_hosts_table: bool,
    pass: Option<gate::Pass>,
}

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

    pub(super) fn to_words(self) -> [u64; 2] {
        [self.device, self.inode]
    }
}

impl File {
    /// For a number in the table of a `PrivateThread`, which is the caller.
    pub(super) fn private(number: i32) -> Self {
        Self { number, is_in_hosts_table: false, pass: None }
    }

    fn shared(number: i32, pass: Option<gate::Pass>) -> Self {
        uses_of(number).fetch_add(1, SeqCst);
        Self { number, is_in_hosts_table: true, pass }
    }

    /// Takes over the descriptor that `open` makes and moves it to a high number. The host expects to
    /// get the low ones, and could close and reuse ours while we work with it. EAGAIN means "later".
    pub(super) fn adopt(open: impl FnOnce() -> Result<usize>) -> Result<Self> {
        Self::adopt_or_leave(open, |_| false)
    }

    fn adopt_or_leave(open: impl FnOnce() -> Result<usize>, must_stay: fn(&Self) -> bool) -> Result<Self> {
        if descriptors::are_private() {
            return Ok(Self::private(open()? as i32));
        }
        let floor = process::limit(libc::RLIMIT_NOFILE).min(1024).saturating_sub(HIGH_DESCRIPTORS);
        let pass = gate::DESCRIPTORS.pass().ok_or(Errno(libc::EAGAIN))?;
        let mut low = Self::shared(open()? as i32, Some(pass));
        if must_stay(&low) {
            return Ok(low);
        }
        // SAFETY: no memory is involved.
        match unsafe { syscall!(SYS_fcntl, low.number, libc::F_DUPFD_CLOEXEC, floor.max(3)) } {
            Ok(high) => Ok(Self::shared(high as i32, low.pass.take())),
            Err(error @ Errno(libc::EBADF)) => {
                // The host has closed it.
                low.abandon();
                Err(error)
            }
            Err(_) => Ok(low),
        }
    }

    /// For a `PrivateThread`: its own copy of a descriptor in the host's table, which may be any file by now.
    pub fn copy_privately(&self) -> Result<Self> {
        // SAFETY: no memory is involved.
        unsafe {
            let host = Self::private(syscall!(SYS_pidfd_open, process::pid(), 0)? as i32);
            Ok(Self::private(syscall!(SYS_pidfd_getfd, host.number, self.number, 0)? as i32))
        }
    }

    /// For a number that something else closes.
    pub(super) fn borrowed(number: i32) -> ManuallyDrop<Self> {
        ManuallyDrop::new(Self::private(number))
    }

    /// The host may now take its number, so check that before each use.
    pub fn kept(mut self) -> Self {
        self.pass = None;
        self
    }

    /// Whether this process has an `fcntl` lock on the file. In doubt, it has.
    pub fn is_locked_by_this_process(&self) -> bool {
        let mut lock =
            libc::flock { l_type: libc::F_WRLCK as i16, l_whence: 0, l_start: 0, l_len: 0, l_pid: 0 };
        // SAFETY: the kernel updates `lock`. Unlike F_GETLK, this also reports the caller's own.
        let outcome = unsafe { syscall!(SYS_fcntl, self.number, libc::F_OFD_GETLK, &raw mut lock) };
        // Only the first lock is reported, and shared ones can be many.
        let is_among_others = || {
            descriptor_status(self.number)
                .is_ok_and(|it| locked_inodes().is_none_or(|all| all.contains(&it.st_ino)))
        };
        outcome.is_ok()
            && lock.l_type != libc::F_UNLCK as i16
            && (lock.l_pid == super::process::pid() || is_among_others())
    }

    /// Leaves it open, for a number that is the host's again or must not be closed.
    pub fn abandon(self) {
        let file = self.kept();
        file.stop_counting();
        core::mem::forget(file);
    }

    fn stop_counting(&self) {
        if self.is_in_hosts_table {
            uses_of(self.number).fetch_sub(1, SeqCst);
        }
    }

    /// Never blocks, even on a FIFO.
    pub fn open(path: &CStr, flags: i32) -> Result<Self> {
        Self::open_in(libc::AT_FDCWD, path, flags)
    }

    /// For a file on which the host may have an `fcntl` lock. If so, the descriptor keeps its number, because moving
    /// it would close one and release the lock. That number is not a standard stream's.
    pub fn open_keeping_locks(path: &CStr) -> Result<Self> {
        let open = || {
            let _fillers = [(); 3].map(|()| {
                Self::open_ungated(libc::AT_FDCWD, c"/", libc::O_PATH).ok().filter(|it| it.number < 3)
            });
            open_at(libc::AT_FDCWD, path, libc::O_RDONLY)
        };
        Self::adopt_or_leave(open, Self::is_locked_by_this_process)
    }

    pub(super) fn open_in(directory: i32, path: &CStr, flags: i32) -> Result<Self> {
        Self::adopt(|| open_at(directory, path, flags))
    }

    /// For a look at a file. It passes no gate, which in a child of `vfork` or `_Fork` would be the parent's.
    pub fn open_ungated(directory: i32, path: &CStr, flags: i32) -> Result<Self> {
        Self::ungated(|| open_at(directory, path, flags))
    }

    pub(super) fn ungated(open: impl FnOnce() -> Result<usize>) -> Result<Self> {
        open().map(|number| Self::shared(number as i32, None))
    }

    pub fn number(&self) -> i32 {
        self.number
    }

    /// Returns how many bytes were read.
    pub fn read_at(&self, buffer: &mut [u8], offset: u64) -> Result<usize> {
        // SAFETY: the kernel writes within `buffer`.
        unsafe { syscall!(SYS_pread64, self.number, buffer.as_mut_ptr(), buffer.len(), offset) }
    }

    /// Of a symbolic link that was opened with `O_PATH`.
    pub fn link_target<'a>(&self, buffer: &'a mut [u8]) -> Result<&'a [u8]> {
        // SAFETY: the kernel reads the empty path and writes within `buffer`.
        let length = unsafe {
            syscall!(SYS_readlinkat, self.number, c"".as_ptr(), buffer.as_mut_ptr(), buffer.len())
        }?;
        Ok(buffer.get(..length).unwrap_or_default())
    }

    pub fn read_value<T: Plain>(&self, offset: u64) -> Option<T> {
        let mut value = T::zeroed();
        (self.read_at(value.bytes_mut(), offset) == Ok(size_of::<T>())).then_some(value)
    }

    /// Maps its first page for reading. That keeps the file open, with its lock, and needs no descriptor.
    pub fn map(&self, is_shared: bool) -> Result<MappedPage> {
        let flags = if is_shared { libc::MAP_SHARED } else { libc::MAP_PRIVATE };
        // SAFETY: the kernel picks an unused place.
        unsafe { syscall!(SYS_mmap, 0, MIN_PAGE, libc::PROT_READ, flags, self.number, 0) }.map(MappedPage)
    }

    /// Returns the address. Reading there can fault, if the file has been cut short.
    pub fn map_part(&self, offset: u64, length: usize, hint: u64) -> Result<usize> {
        // SAFETY: the kernel picks an unused place, which is the hint if that is free.
        unsafe { syscall!(SYS_mmap, hint, length, libc::PROT_READ, libc::MAP_PRIVATE, self.number, offset) }
            .inspect(|&address| own::add(address, length))
    }

    /// Its first page, shared. Only `memory::add_if_writable` may write to it, since a store can fault.
    pub fn map_writable(&self) -> Result<MappedPage> {
        let protection = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: the kernel picks an unused place.
        unsafe { syscall!(SYS_mmap, 0, MIN_PAGE, protection, libc::MAP_SHARED, self.number, 0) }
            .map(MappedPage)
    }

    pub fn write_all_at(&self, mut bytes: &[u8], mut offset: u64) -> Result<()> {
        while !bytes.is_empty() {
            // SAFETY: the kernel reads within `bytes`.
            let written =
                unsafe { syscall!(SYS_pwrite64, self.number, bytes.as_ptr(), bytes.len(), offset) }?;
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
        unsafe { syscall!(SYS_ftruncate, self.number, length) }.map(drop)
    }

    pub fn can_seek(&self) -> bool {
        // SAFETY: no memory is involved.
        unsafe { syscall!(SYS_lseek, self.number, 0, libc::SEEK_CUR) }.is_ok()
    }

    /// Copies the rest of `source` to this file.
    pub fn copy_from(&self, source: &File) -> Result<()> {
        if descriptor_status(source.number)?.st_size as u64 >= process::limit(libc::RLIMIT_FSIZE) {
            return Err(Errno(libc::EFBIG));
        }
        // SAFETY: no memory is involved.
        while unsafe { syscall!(SYS_sendfile, self.number, source.number, 0, 1_usize << 30) }? != 0 {}
        Ok(())
    }

    /// Takes the advisory lock. False only if another process has it: not every file system has locks.
    pub fn try_lock(&self) -> bool {
        self.try_lock_as(libc::LOCK_EX)
    }

    /// `kind` is `LOCK_EX` or `LOCK_SH`.
    pub fn try_lock_as(&self, kind: i32) -> bool {
        // SAFETY: no memory is involved.
        unsafe { syscall!(SYS_flock, self.number, kind | libc::LOCK_NB) != Err(Errno(libc::EWOULDBLOCK)) }
    }

    /// Closing is not enough while a child still has a copy of the descriptor.
    pub fn unlock(&self) {
        // SAFETY: no memory is involved.
        let _ = unsafe { syscall!(SYS_flock, self.number, libc::LOCK_UN) };
    }

    /// Calls `visit` with fewer than `N` bytes from the start of each line.
    pub fn for_each_line_start<const N: usize>(&self, mut visit: impl FnMut(&[u8])) -> Result<()> {
        let visit = |line: &[u8]| {
            visit(line);
            None::<()>
        };
        self.find_in_line_starts::<N, _>(visit).map(drop)
    }

    /// The same, until `visit` gives something.
    pub fn find_in_line_starts<const N: usize, T>(
        &self,
        mut visit: impl FnMut(&[u8]) -> Option<T>,
    ) -> Result<Option<T>> {
        let (mut buffer, mut line, mut offset) = ([0; 1024], Text::<N>::new(), 0);
        while let length @ 1.. = self.read_at(&mut buffer, offset)? {
            offset += length as u64;
            for &byte in buffer.iter().take(length) {
                line.push(&[byte]);
                if byte == b'\n' {
                    if let Some(found) = visit(line.as_bytes()) {
                        return Ok(Some(found));
                    }
                    line.truncate(0);
                }
            }
        }
        Ok(None)
    }

    /// Calls `visit` with the name of each entry of a directory.
    pub fn for_each_name(&self, mut visit: impl FnMut(&[u8])) -> Result<()> {
        const NAME_OFFSET: usize = 19;
        let mut buffer = [0_u8; 1024];
        loop {
            // SAFETY: the kernel writes within `buffer`.
            let length = unsafe { syscall!(SYS_getdents64, self.number, buffer.as_mut_ptr(), buffer.len()) }?;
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
        let _ = unsafe { syscall!(SYS_close, self.number) };
        self.stop_counting();
    }
}

/// It is unmapped on drop. Reading it can fault, if the file has been cut short.
pub struct MappedPage(usize);

impl MappedPage {
    /// Returns its address, and leaves it mapped for good.
    pub fn leak(self) -> usize {
        ManuallyDrop::new(self).0
    }
}

impl Drop for MappedPage {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours alone.
        let _ = unsafe { syscall!(SYS_munmap, self.0, MIN_PAGE) };
    }
}

pub(super) fn open_at(directory: i32, path: &CStr, flags: i32) -> Result<usize> {
    let flags = flags | libc::O_CLOEXEC | libc::O_NOCTTY | libc::O_NONBLOCK;
    // SAFETY: the kernel reads the path.
    unsafe { syscall!(SYS_openat, directory, path.as_ptr(), flags, 0o666) }
}

/// The inodes of the files on which this process has an `fcntl` lock, and then zeros. None if they are too many,
/// or cannot be told. It asks only `/proc`, because a file's own server may hang.
#[inline(never)]
pub fn locked_inodes() -> Option<[u64; 32]> {
    let (mut inodes, mut is_whole) = ([0; 32], true);
    let mut free = inodes.iter_mut();
    let visit = |number: &[u8]| match locked_inode(number) {
        Ok(Some(inode)) => is_whole &= free.next().map(|slot| *slot = inode).is_some(),
        // It may have been closed meanwhile.
        Ok(None) | Err(Errno(libc::ENOENT)) => {}
        Err(_) => is_whole = false,
    };
    File::open(c"/proc/thread-self/fd", libc::O_RDONLY | libc::O_DIRECTORY)
        .ok()?
        .for_each_name(visit)
        .ok()?;
    is_whole.then_some(inodes)
}

fn locked_inode(descriptor: &[u8]) -> Result<Option<u64>> {
    let (mut path, mut first) = (Text::<48>::new(), [0]);
    let link = path.push(b"/proc/thread-self/fd/").push(descriptor).as_c_str().unwrap_or_default();
    // Most are sockets.
    if read_link(link, &mut first).is_err() || first != *b"/" {
        return Ok(None);
    }
    let path =
        path.truncate(0).push(b"/proc/thread-self/fdinfo/").push(descriptor).as_c_str().unwrap_or_default();
    // As in `lock: 1: POSIX ADVISORY READ 12 08:01:345 0 EOF`.
    let inode = |line: &[u8]| {
        let words = line.strip_prefix(b"lock:")?.split(u8::is_ascii_whitespace);
        let mut words = words.filter(|word| !word.is_empty());
        (words.nth(1)? == b"POSIX").then_some(())?;
        parse_number::<10>(words.nth(3)?.rsplit(|&byte| byte == b':').next()?)
    };
    File::open(path, libc::O_RDONLY)?.find_in_line_starts::<96, _>(inode)
}

pub fn is_regular(status: &libc::stat) -> bool {
    status.st_mode & libc::S_IFMT == libc::S_IFREG
}

pub fn status_at(directory: i32, path: &CStr, flags: i32) -> Result<libc::stat> {
    status_of_any_path(directory, path.as_ptr(), flags)
}

/// The kernel answers a bad pointer with EFAULT.
pub(super) fn status_of_any_path(
    directory: i32,
    path: *const libc::c_char,
    flags: i32,
) -> Result<libc::stat> {
    // SAFETY: `stat` is plain integers, and the kernel writes one.
    unsafe {
        let mut status: libc::stat = core::mem::zeroed();
        syscall!(SYS_newfstatat, directory, path, &raw mut status, flags)?;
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

/// Whether the caller can no longer read the file, for want of it or of the right.
pub fn is_out_of_reach(directory: i32, path: &CStr) -> bool {
    matches!(File::open_ungated(directory, path, libc::O_RDONLY), Err(Errno(libc::ENOENT | libc::EACCES)))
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
        is_regular(&status) && status.st_size as u64 >= process::limit(libc::RLIMIT_FSIZE)
    };
    if descriptor_status(fd).is_ok_and(is_at_limit) {
        return;
    }
    if ready_events(fd, libc::POLLOUT) == Ok(libc::POLLOUT) {
        // SAFETY: the kernel reads within `bytes`.
        let _ = unsafe { syscall!(SYS_write, fd, bytes.as_ptr(), bytes.len()) };
    }
}

/// What `poll` finds without waiting.
pub(super) fn ready_events(fd: i32, events: i16) -> Result<i16> {
    let (mut request, mut no_wait) = (libc::pollfd { fd, events, revents: 0 }, super::clock::timespec(0));
    // SAFETY: the kernel updates only `request` and the time.
    unsafe { syscall!(SYS_ppoll, &raw mut request, 1, &raw mut no_wait, 0, 0) }.map(|_| request.revents)
}
