//! `posix_spawn`. Its `exec` is inside libc, and the child must inherit the host's signal state.

use super::next::{self, Strings};
use crate::session::exec;
use libc::{c_char, c_int, c_void, pid_t};

macro_rules! spawn_functions {
    ($($name:ident)*) => {$(
        #[unsafe(no_mangle)]
        pub unsafe extern "C-unwind" fn $name(
            child: *mut pid_t,
            program: *const c_char,
            file_actions: *const c_void,
            attributes: *const c_void,
            arguments: Strings,
            environment: Strings,
        ) -> c_int {
            // SAFETY: the host's arguments.
            exec::around_spawn(|| unsafe {
                next::$name(child, program, file_actions, attributes, arguments, environment)
            })
        }
    )*};
}

spawn_functions!(posix_spawn posix_spawnp);
