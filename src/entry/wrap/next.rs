//! The functions behind our wrappers.

use crate::entry::boundary::keeping_errno;
use libc::{c_char, c_int, c_void, gid_t, sighandler_t, sigset_t, uid_t};
use std::ffi::CStr;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

pub type Strings = *const *const c_char;

/// Functions whose older version behaves differently, with that version and the present one.
const VERSIONED: [(&CStr, [&CStr; 2]); 3] = [
    (c"posix_spawn", [c"GLIBC_2.2.5", c"GLIBC_2.15"]),
    (c"posix_spawnp", [c"GLIBC_2.2.5", c"GLIBC_2.15"]),
    (c"timer_create", [c"GLIBC_2.2.5", c"GLIBC_2.3.3"]),
];

/// The next library's definition, or 0.
pub fn lookup(name: &CStr) -> usize {
    // SAFETY: the names are C strings. Reading the error clears it, so that the host does not find it.
    keeping_errno(|| unsafe {
        let checked = |address: *mut c_void| {
            if address.is_null() {
                libc::dlerror();
            }
            address as usize
        };
        let of_version =
            |version: &CStr| checked(libc::dlvsym(libc::RTLD_NEXT, name.as_ptr(), version.as_ptr()));
        let address = checked(libc::dlsym(libc::RTLD_NEXT, name.as_ptr()));
        match VERSIONED.iter().find(|(versioned, _)| *versioned == name) {
            // Before glibc 2.36, `RTLD_NEXT` finds the oldest version.
            Some((_, [old, present])) if address == of_version(old) => of_version(present),
            _ => address,
        }
    })
}

macro_rules! next_functions {
    ($(fn $name:ident($($argument:ident: $kind:ty),*) -> $result:ty;)*) => {
        mod address {
            $(pub fn $name() -> usize {
                use super::*;
                const NAME: &CStr = match CStr::from_bytes_with_nul(concat!(stringify!($name), "\0").as_bytes()) {
                    Ok(name) => name,
                    Err(_) => unreachable!(),
                };
                static ADDRESS: AtomicUsize = AtomicUsize::new(0);
                if ADDRESS.load(Relaxed) == 0 {
                    ADDRESS.store(lookup(NAME), Relaxed);
                }
                ADDRESS.load(Relaxed)
            })*
        }

        /// `dlsym` is not async-signal-safe, so this is done at load. Only earlier constructors get there first.
        pub fn resolve_all() {
            $(address::$name();)*
        }

        $(pub unsafe fn $name($($argument: $kind),*) -> $result {
            type Function = Option<unsafe extern "C-unwind" fn($($kind),*) -> $result>;
            // SAFETY: that is its type in libc, and the caller answers for the arguments.
            unsafe {
                match std::mem::transmute::<usize, Function>(address::$name()) {
                    Some(function) => function($($argument),*),
                    None => {
                        nix::errno::Errno::ENOSYS.set();
                        !0
                    }
                }
            }
        })*
    };
}

next_functions! {
    fn pthread_create(thread: *mut libc::pthread_t, attributes: *const libc::pthread_attr_t, function: usize, argument: usize) -> c_int;
    fn thrd_create(thread: *mut libc::pthread_t, function: usize, argument: usize) -> c_int;
    fn clone(function: usize, stack: usize, flags: c_int, argument: usize, parent_tid: usize, tls: usize, child_tid: usize) -> c_int;
    fn sigaction(signal: c_int, action: *const libc::sigaction, old: *mut libc::sigaction) -> c_int;
    fn signal(signal: c_int, handler: sighandler_t) -> sighandler_t;
    fn sysv_signal(signal: c_int, handler: sighandler_t) -> sighandler_t;
    fn sigset(signal: c_int, handler: sighandler_t) -> sighandler_t;
    fn sigignore(signal: c_int) -> c_int;
    fn siginterrupt(signal: c_int, interrupts: c_int) -> c_int;
    fn sigprocmask(how: c_int, set: *const sigset_t, old: *mut sigset_t) -> c_int;
    fn pthread_sigmask(how: c_int, set: *const sigset_t, old: *mut sigset_t) -> c_int;
    fn sighold(signal: c_int) -> c_int;
    fn sigblock(mask: c_int) -> c_int;
    fn sigsetmask(mask: c_int) -> c_int;
    fn sigaltstack(stack: *const libc::stack_t, old: *mut libc::stack_t) -> c_int;
    fn execve(path: *const c_char, arguments: Strings, environment: Strings) -> c_int;
    fn execv(path: *const c_char, arguments: Strings) -> c_int;
    fn execvp(file: *const c_char, arguments: Strings) -> c_int;
    fn execvpe(file: *const c_char, arguments: Strings, environment: Strings) -> c_int;
    fn fexecve(fd: c_int, arguments: Strings, environment: Strings) -> c_int;
    fn execveat(directory: c_int, path: *const c_char, arguments: Strings, environment: Strings, flags: c_int) -> c_int;
    fn posix_spawn(child: *mut libc::pid_t, path: *const c_char, actions: *const c_void, attributes: *const c_void, arguments: Strings, environment: Strings) -> c_int;
    fn posix_spawnp(child: *mut libc::pid_t, file: *const c_char, actions: *const c_void, attributes: *const c_void, arguments: Strings, environment: Strings) -> c_int;
    fn timer_create(clock: libc::clockid_t, event: *const c_void, timer: *mut c_void) -> c_int;
    fn dup2(old: c_int, new: c_int) -> c_int;
    fn dup3(old: c_int, new: c_int, flags: c_int) -> c_int;
    fn setuid(user: uid_t) -> c_int;
    fn seteuid(effective: uid_t) -> c_int;
    fn setreuid(real: uid_t, effective: uid_t) -> c_int;
    fn setresuid(real: uid_t, effective: uid_t, saved: uid_t) -> c_int;
    fn setgid(group: gid_t) -> c_int;
    fn setegid(effective: gid_t) -> c_int;
    fn setregid(real: gid_t, effective: gid_t) -> c_int;
    fn setresgid(real: gid_t, effective: gid_t, saved: gid_t) -> c_int;
    fn setgroups(count: usize, groups: *const gid_t) -> c_int;
    fn initgroups(user: *const c_char, group: gid_t) -> c_int;
    fn chroot(path: *const c_char) -> c_int;
    fn unshare(flags: c_int) -> c_int;
    fn setns(fd: c_int, kind: c_int) -> c_int;
    fn dlclose(library: *mut c_void) -> c_int;
    fn siglongjmp(target: *mut c_void, value: c_int) -> c_int;
    fn __longjmp_chk(target: *mut c_void, value: c_int) -> c_int;
    fn daemon(keeps_directory: c_int, keeps_streams: c_int) -> c_int;
    fn quick_exit(status: c_int) -> c_int;
    fn _exit(status: c_int) -> c_int;
}
