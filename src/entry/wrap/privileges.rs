//! Calls that change who the process is.
//!
//! After a change of user or root, a descendant may no longer be able to open its file, so it keeps it open first.
//! And glibc repeats a change of ids in the endpoint's threads, and aborts if the outcomes differ.

use crate::endpoint::changing_ids;
use crate::loader::interpose::hooks;
use crate::session::control;
use libc::{c_char, c_int, gid_t, uid_t};

fn holding_file(call: impl FnOnce() -> c_int) -> c_int {
    control::hold_file();
    call()
}

fn changing_user(call: impl FnOnce() -> c_int) -> c_int {
    holding_file(|| changing_ids(call))
}

macro_rules! hooks_inside {
    ($($around:ident($name:ident($($argument:ident: $kind:ty),*));)*) => {
        hooks! {
            $(fn $name(real $(, $argument: $kind)*) -> c_int {
                // SAFETY: the host's arguments.
                $around(|| unsafe { real($($argument),*) })
            })*
        }
    };
}

hooks_inside! {
    changing_user(setuid(user: uid_t));
    changing_user(seteuid(effective: uid_t));
    changing_user(setreuid(user: uid_t, effective: uid_t));
    changing_user(setresuid(user: uid_t, effective: uid_t, saved: uid_t));
    changing_ids(setgid(group: gid_t));
    changing_ids(setegid(effective: gid_t));
    changing_ids(setregid(group: gid_t, effective: gid_t));
    changing_ids(setresgid(group: gid_t, effective: gid_t, saved: gid_t));
    changing_ids(setgroups(count: usize, groups: *const gid_t));
    changing_ids(initgroups(user: *const c_char, group: gid_t));
    holding_file(chroot(path: *const c_char));
}
