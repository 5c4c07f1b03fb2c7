//! Calls that the kernel refuses to a process with a second thread, as it has for wall time, windows and the endpoint,
//! and while a file is being written.

use crate::endpoint;
use crate::loader::interpose::hooks;
use crate::session::control;
use libc::c_int;
use nix::errno::Errno;

fn even_with_our_threads(call: impl Fn() -> c_int) -> c_int {
    let (errno, status) = (Errno::last_raw(), call());
    let again = || {
        Errno::set_raw(errno);
        call()
    };
    match status != 0 && Errno::last() == Errno::EINVAL {
        true if endpoint::is_open() => {
            endpoint::without_threads(|| control::without_raw_threads(again).unwrap_or_else(again))
        }
        true => control::without_raw_threads(again).unwrap_or(status),
        false => status,
    }
}

hooks! {
    fn unshare(real, flags: c_int) -> c_int {
        // SAFETY: the host's arguments.
        even_with_our_threads(|| unsafe { real(flags) })
    }

    fn setns(real, fd: c_int, kind: c_int) -> c_int {
        // SAFETY: the host's arguments.
        even_with_our_threads(|| unsafe { real(fd, kind) })
    }
}
