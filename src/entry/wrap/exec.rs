//! The `exec` family. libc's own call each other directly, so each is wrapped.

use crate::base::arch::list_to_array;
use crate::entry::environment;
use crate::entry::preload::{Program, Strings, with_environment_for};
use crate::loader::interpose::{Hook, Originals, hooks};
use crate::session::exec;
use libc::{c_char, c_int};

/// # Safety
/// The arguments are the host's.
unsafe fn run(program: Program, environment: Strings, real: impl FnOnce(Strings) -> c_int) -> c_int {
    // SAFETY: the caller's promise.
    unsafe {
        with_environment_for(program, std::ptr::null(), environment, |environment| {
            exec::around(|| real(environment))
        })
    }
}

hooks! {
    fn execve(real, path: *const c_char, arguments: Strings, environment: Strings) -> c_int {
        // SAFETY: the host's arguments.
        unsafe { run(Program::At(libc::AT_FDCWD, path), environment, |it| real(path, arguments, it)) }
    }

    fn execvpe(real, file: *const c_char, arguments: Strings, environment: Strings) -> c_int {
        // SAFETY: the host's arguments.
        unsafe { run(Program::OnPath(file), environment, |it| real(file, arguments, it)) }
    }

    fn fexecve(real, fd: c_int, arguments: Strings, environment: Strings) -> c_int {
        // SAFETY: the host's arguments.
        unsafe { run(Program::At(fd, c"".as_ptr()), environment, |it| real(fd, arguments, it)) }
    }

    fn execveat(real, directory: c_int, path: *const c_char, arguments: Strings, environment: Strings, flags: c_int) -> c_int {
        // SAFETY: the host's arguments.
        unsafe { run(Program::At(directory, path), environment, |it| real(directory, path, arguments, it, flags)) }
    }

    fn execv(_real, path: *const c_char, arguments: Strings) -> c_int {
        // SAFETY: the host's arguments, and libc's function does just this.
        unsafe { execve::<0>(path, arguments, environment::current()) }
    }

    fn execvp(_real, file: *const c_char, arguments: Strings) -> c_int {
        // SAFETY: the host's arguments, and libc's function does just this.
        unsafe { execvpe::<0>(file, arguments, environment::current()) }
    }
}

/// The environment follows the NULL that ends the arguments.
unsafe extern "C-unwind" fn execle_with_array(path: *const c_char, arguments: Strings) -> c_int {
    // SAFETY: the host's arguments.
    unsafe {
        let count = (0..).take_while(|&index| !(*arguments.add(index)).is_null()).count();
        execve::<0>(path, arguments, (*arguments.add(count + 1)).cast())
    }
}

/// Rust cannot define a variadic function, so each list becomes an array.
macro_rules! list_hooks {
    ($($name:ident => $with_array:path,)*) => {
        $(#[unsafe(naked)]
        unsafe extern "C-unwind" fn $name(_path: *const c_char, _first: *const c_char) -> c_int {
            list_to_array!($with_array)
        })*

        pub const LIST_HOOKS: &[Hook] = &[$({
            static ORIGINALS: Originals = Originals::new();
            Hook { names: &[stringify!($name)], wrappers: [$name as *const (); _], originals: &ORIGINALS }
        }),*];
    };
}

list_hooks! {
    execl => execv::<0>,
    execlp => execvp::<0>,
    execle => execle_with_array,
}
