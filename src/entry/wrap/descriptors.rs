//! Calls that close a descriptor which may not be the caller's. It could be the one that another thread's perf event or
//! profile has for a moment. Once the host had reused the number, that thread would close the host's file, or write to it.

use crate::base::os::descriptors::may_be_ours;
use crate::base::os::file::descriptor_status;
use crate::base::os::gate::DESCRIPTORS;
use crate::base::os::owner;
use crate::base::os::signal::with_all_blocked;
use crate::loader::interpose::hooks;
use crate::session::quiet::shut;
use libc::{c_int, c_uint};

fn in_turn<T>(call: impl FnOnce() -> T) -> T {
    if !owner::is_caller() {
        return call();
    }
    // A handler that jumped out would leave the gate shut.
    with_all_blocked(|_| {
        let is_shut = shut(&DESCRIPTORS);
        let status = call();
        if is_shut {
            DESCRIPTORS.reopen();
        }
        status
    })
}

/// Closing a socket can take as long as it lingers, and a signal must be able to end that. No socket is ours.
fn replacing(target: c_int, call: impl FnOnce() -> c_int) -> c_int {
    let is_socket = descriptor_status(target).is_ok_and(|it| it.st_mode & libc::S_IFMT == libc::S_IFSOCK);
    if is_socket { call() } else { in_turn(call) }
}

hooks! {
    fn dup2 | __dup2(real, old: c_int, new: c_int) -> c_int {
        // SAFETY: the host's arguments.
        replacing(new, || unsafe { real(old, new) })
    }

    fn dup3(real, old: c_int, new: c_int, flags: c_int) -> c_int {
        // SAFETY: the host's arguments.
        replacing(new, || unsafe { real(old, new, flags) })
    }

    fn close_range(real, first: c_uint, last: c_uint, flags: c_int) -> c_int {
        // SAFETY: the host's arguments.
        in_turn(|| unsafe { real(first, last, flags) })
    }

    fn closefrom(real, first: c_int) {
        // SAFETY: the host's argument.
        in_turn(|| unsafe { real(first) })
    }

    fn close | __close(real, fd: c_int) -> c_int {
        // SAFETY: the host's argument. Unlike libc's function, the system call cannot be cancelled with the gate shut.
        unsafe { if may_be_ours(fd) { in_turn(|| libc::syscall(libc::SYS_close, fd) as c_int) } else { real(fd) } }
    }
}
