//! Removes temporary files when a signal ends the process.

use std::ffi::{CString, c_char, c_int};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr::{null, null_mut};
use std::sync::atomic::AtomicPtr;
use std::sync::atomic::Ordering::SeqCst;

/// Those that a user or a resource limit sends.
const SIGNALS: [c_int; 6] =
    [libc::SIGINT, libc::SIGTERM, libc::SIGHUP, libc::SIGQUIT, libc::SIGXFSZ, libc::SIGXCPU];

/// More than the threads that write at once. A path is never freed, since the handler may be reading it.
static PATHS: [AtomicPtr<c_char>; 8] = [const { AtomicPtr::new(null_mut()) }; 8];

/// It holds until it is dropped.
pub struct Removal(Option<&'static AtomicPtr<c_char>>);

impl Removal {
    pub fn of(path: &Path) -> Self {
        SIGNALS.into_iter().for_each(handle_if_fatal);
        let path = CString::new(path.as_os_str().as_bytes()).unwrap_or_default().into_raw();
        Self(PATHS.iter().find(|slot| slot.compare_exchange(null_mut(), path, SeqCst, SeqCst).is_ok()))
    }
}

impl Drop for Removal {
    fn drop(&mut self) {
        if let Some(slot) = self.0 {
            slot.store(null_mut(), SeqCst);
        }
    }
}

/// A signal that the caller ignores, as under `nohup`, stays ignored.
fn handle_if_fatal(signal: c_int) {
    // SAFETY: `sigaction` is plain integers, and the handler makes only async-signal-safe calls.
    unsafe {
        let mut old: libc::sigaction = std::mem::zeroed();
        if libc::sigaction(signal, null(), &mut old) == 0 && old.sa_sigaction == libc::SIG_DFL {
            libc::signal(signal, remove_and_end as *const () as libc::sighandler_t);
        }
    }
}

extern "C" fn remove_and_end(signal: c_int) {
    // SAFETY: each path is a C string that is never freed, and the default action runs no code.
    unsafe {
        for path in PATHS.iter().map(|slot| slot.load(SeqCst)).filter(|path| !path.is_null()) {
            libc::unlink(path);
        }
        libc::signal(signal, libc::SIG_DFL);
        libc::raise(signal);
    }
}
