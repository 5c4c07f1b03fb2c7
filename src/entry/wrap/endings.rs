//! The ways out of a program that run no destructors, and would lose the latest samples.
//! libc's `exec` functions call each other directly, so each is wrapped.

use super::next::{self, Strings};
use crate::endpoint;
use crate::sampler::arch::list_to_array;
use crate::session::{self, control, exec, guests};
use libc::{c_char, c_int};

macro_rules! exec_functions {
    ($(fn $name:ident($($argument:ident: $kind:ty),*);)*) => {$(
        #[unsafe(no_mangle)]
        pub unsafe extern "C-unwind" fn $name($($argument: $kind),*) -> c_int {
            // SAFETY: the host's arguments.
            exec::around(|| unsafe { next::$name($($argument),*) })
        }
    )*};
}

exec_functions! {
    fn execve(path: *const c_char, arguments: Strings, environment: Strings);
    fn execv(path: *const c_char, arguments: Strings);
    fn execvp(file: *const c_char, arguments: Strings);
    fn execvpe(file: *const c_char, arguments: Strings, environment: Strings);
    fn fexecve(fd: c_int, arguments: Strings, environment: Strings);
    fn execveat(directory: c_int, path: *const c_char, arguments: Strings, environment: Strings, flags: c_int);
}

/// Rust cannot define a variadic function, so each list becomes an array.
macro_rules! list_functions {
    ($($name:ident => $with_array:ident($path:ident, $arguments:ident) $call:block)*) => {$(
        #[unsafe(no_mangle)]
        #[unsafe(naked)]
        pub unsafe extern "C-unwind" fn $name(_path: *const c_char, _first: *const c_char) -> c_int {
            unsafe extern "C-unwind" fn $with_array($path: *const c_char, $arguments: Strings) -> c_int {
                // SAFETY: the host's arguments, which end with NULL, and for `execle` the environment after that.
                exec::around(|| unsafe { $call })
            }
            list_to_array!($with_array)
        }
    )*};
}

list_functions! {
    execl => execl_array(path, arguments) { next::execv(path, arguments) }
    execlp => execlp_array(file, arguments) { next::execvp(file, arguments) }
    execle => execle_array(path, arguments) {
        let count = (0..).take_while(|&index| !(*arguments.add(index)).is_null()).count();
        next::execve(path, arguments, (*arguments.add(count + 1)).cast())
    }
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn _exit(status: c_int) {
    session::at_exit();
    // SAFETY: no memory is involved.
    unsafe { next::_exit(status) };
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn _Exit(status: c_int) {
    _exit(status);
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn quick_exit(status: c_int) {
    session::at_exit();
    // SAFETY: no memory is involved.
    unsafe { next::quick_exit(status) };
}

/// Its parent leaves through an `_exit` inside libc.
#[unsafe(no_mangle)]
pub extern "C-unwind" fn daemon(keeps_directory: c_int, keeps_streams: c_int) -> c_int {
    control::before_leaving();
    guests::flush_all();
    // SAFETY: no memory is involved.
    endpoint::without_threads(|| unsafe { next::daemon(keeps_directory, keeps_streams) })
}
