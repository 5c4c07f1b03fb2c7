//! Calls after which a descendant may no longer be able to open its file, so it keeps it open first.

use super::next;
use crate::session::control;
use libc::{c_char, c_int, uid_t};

macro_rules! privilege_functions {
    ($(fn $name:ident($($argument:ident: $kind:ty),*);)*) => {$(
        #[unsafe(no_mangle)]
        pub unsafe extern "C-unwind" fn $name($($argument: $kind),*) -> c_int {
            control::hold_file();
            // SAFETY: the host's arguments.
            unsafe { next::$name($($argument),*) }
        }
    )*};
}

privilege_functions! {
    fn setuid(user: uid_t);
    fn seteuid(effective: uid_t);
    fn setreuid(real: uid_t, effective: uid_t);
    fn setresuid(real: uid_t, effective: uid_t, saved: uid_t);
    fn chroot(path: *const c_char);
}
