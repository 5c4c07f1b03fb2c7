//! Calls that change who the process is.
//!
//! After a change of user or root, a descendant may no longer be able to open its file, so it keeps it open first.
//! And glibc repeats a change of ids in the endpoint's threads, and aborts if the outcomes differ.

use super::next;
use crate::endpoint;
use crate::session::control;
use libc::{c_char, c_int, gid_t, uid_t};

macro_rules! id_functions {
    ($around:path: $(fn $name:ident($($argument:ident: $kind:ty),*);)*) => {$(
        #[unsafe(no_mangle)]
        pub unsafe extern "C-unwind" fn $name($($argument: $kind),*) -> c_int {
            // SAFETY: the host's arguments.
            $around(|| unsafe { next::$name($($argument),*) })
        }
    )*};
}

fn changing_user(call: impl FnOnce() -> c_int) -> c_int {
    control::hold_file();
    endpoint::changing_ids(call)
}

id_functions! {
    changing_user:
    fn setuid(user: uid_t);
    fn seteuid(effective: uid_t);
    fn setreuid(real: uid_t, effective: uid_t);
    fn setresuid(real: uid_t, effective: uid_t, saved: uid_t);
}

id_functions! {
    endpoint::changing_ids:
    fn setgid(group: gid_t);
    fn setegid(effective: gid_t);
    fn setregid(real: gid_t, effective: gid_t);
    fn setresgid(real: gid_t, effective: gid_t, saved: gid_t);
    fn setgroups(count: usize, groups: *const gid_t);
    fn initgroups(user: *const c_char, group: gid_t);
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn chroot(path: *const c_char) -> c_int {
    control::hold_file();
    // SAFETY: the host's argument.
    unsafe { next::chroot(path) }
}
