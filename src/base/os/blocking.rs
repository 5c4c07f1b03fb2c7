//! Whether a system call of the host's would block.

use super::file::{ready_events, status_of_any_path};
use super::memory::read_checked;
use crate::base::arch::WaitingCall;

const TERMINAL_WAITS: [libc::Ioctl; 5] =
    [libc::TCSBRK, libc::TCSBRKP, libc::TCSETSW, libc::TCSETSF, libc::TIOCMIWAIT];

/// A call that would fail does not. Locks, children and devices are not looked at, so a call that may wait for one does.
pub fn would_wait((call, arguments): (WaitingCall, [u64; 4])) -> bool {
    let [first, second, ..] = arguments.map(|argument| argument as i32);
    let has = |place: usize, flags: i32| arguments.get(place).is_some_and(|&it| it as i32 & flags != 0);
    match call {
        WaitingCall::Read(Some(place)) | WaitingCall::Write(Some(place))
            if has(place, libc::MSG_DONTWAIT) =>
        {
            false
        }
        WaitingCall::Read(_) => blocks(first, libc::POLLIN),
        WaitingCall::Write(_) => blocks(first, libc::POLLOUT),
        // A Unix socket that waits for room in the listener's queue polls as ready.
        WaitingCall::Connect if read_checked(arguments[1]) == Some(libc::AF_UNIX as u8) => is_blocking(first),
        WaitingCall::Connect => blocks(first, libc::POLLOUT),
        WaitingCall::OpenAt => is_fifo_or_device(first, arguments[1]),
        WaitingCall::Splice => true,
        // The requests for terminals include FIONREAD.
        WaitingCall::Ioctl => second >> 8 != i32::from(b'T') || TERMINAL_WAITS.contains(&(second as _)),
        WaitingCall::Fcntl => matches!(second, libc::F_SETLKW | libc::F_OFD_SETLKW),
        WaitingCall::Flock => !has(1, libc::LOCK_NB | libc::LOCK_UN),
        WaitingCall::Futex => {
            matches!(second & libc::FUTEX_CMD_MASK, libc::FUTEX_WAIT | libc::FUTEX_WAIT_BITSET)
        }
        WaitingCall::WaitForChild(place) => !has(place, libc::WNOHANG),
    }
}

fn blocks(fd: i32, events: i16) -> bool {
    is_blocking(fd) && ready_events(fd, events) == Ok(0)
}

fn is_blocking(fd: i32) -> bool {
    // SAFETY: no memory is involved.
    unsafe { syscall!(SYS_fcntl, fd, libc::F_GETFL) }.is_ok_and(|flags| flags as i32 & libc::O_NONBLOCK == 0)
}

fn is_fifo_or_device(directory: i32, path: u64) -> bool {
    status_of_any_path(directory, path as *const libc::c_char, 0)
        .is_ok_and(|status| matches!(status.st_mode & libc::S_IFMT, libc::S_IFIFO | libc::S_IFCHR))
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::io::Write;
    use std::os::fd::AsRawFd;
    use std::os::unix::net::UnixStream;

    #[test]
    fn only_a_call_that_would_block_waits() {
        let (near, mut far) = UnixStream::pair().unwrap();
        let receive = |flags: i32| {
            would_wait((WaitingCall::Read(Some(2)), [near.as_raw_fd() as u64, 0, flags as u64, 0]))
        };
        let family = libc::AF_UNIX as libc::sa_family_t;
        let connect =
            || would_wait((WaitingCall::Connect, [near.as_raw_fd() as u64, &raw const family as u64, 0, 0]));
        assert!(receive(0) && !receive(libc::MSG_DONTWAIT) && connect());
        near.set_nonblocking(true).unwrap();
        assert!(!receive(0) && !connect());
        near.set_nonblocking(false).unwrap();
        far.write_all(b"x").unwrap();
        assert!(!receive(0));

        let open =
            |path: &core::ffi::CStr| would_wait((WaitingCall::OpenAt, [0, path.as_ptr() as u64, 0, 0]));
        assert!(open(c"/dev/null") && !open(c"/proc/self/exe") && !open(c"/missing"));
        let wait = |options: i32| would_wait((WaitingCall::WaitForChild(2), [0, 0, options as u64, 0]));
        assert!(wait(0) && !wait(libc::WNOHANG));
    }
}
