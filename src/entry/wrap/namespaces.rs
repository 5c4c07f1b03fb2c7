//! Calls that the kernel refuses to a process with a second thread, as it has for wall time, windows and the endpoint.

use super::next;
use crate::endpoint;
use crate::session::control;
use libc::c_int;
use nix::errno::Errno;

fn even_if_watched(call: impl Fn() -> c_int) -> c_int {
    let (errno, status) = (Errno::last_raw(), call());
    let again = || {
        Errno::set_raw(errno);
        call()
    };
    match status != 0 && Errno::last() == Errno::EINVAL {
        true if endpoint::is_open() => {
            endpoint::without_threads(|| control::without_watcher(again).unwrap_or_else(again))
        }
        true => control::without_watcher(again).unwrap_or(status),
        false => status,
    }
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn unshare(flags: c_int) -> c_int {
    // SAFETY: the host's arguments.
    even_if_watched(|| unsafe { next::unshare(flags) })
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn setns(fd: c_int, kind: c_int) -> c_int {
    // SAFETY: the host's arguments.
    even_if_watched(|| unsafe { next::setns(fd, kind) })
}
