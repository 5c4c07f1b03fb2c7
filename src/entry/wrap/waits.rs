//! `sigwait` and its like. A thread that blocked our signal by a raw system call or `setcontext` would find it there.

use crate::base::os::clock::{Clock, nanoseconds, timespec};
use crate::base::os::errno::keeping_errno;
use crate::base::os::memory::{is_readable, read_if_mapped};
use crate::base::os::signal::{Info, bit};
use crate::loader::interpose::hooks;
use crate::sampler::signals::{Origin, actions};
use libc::{c_int, sigset_t};
use nix::errno::Errno;

/// The kernel answers a bad pointer with EFAULT.
///
/// # Safety
/// Nobody unmaps the set meanwhile.
unsafe fn may_take_ours(set: *const sigset_t) -> bool {
    // SAFETY: the caller's promise. A set starts with the one word that the kernel uses.
    let set = actions::has_claimed().then(|| unsafe { read_if_mapped::<u64>(set as u64) }).flatten();
    set.is_some_and(|set| actions::claimed().any(|signal| set & bit(signal) != 0))
}

hooks! {
    fn sigtimedwait(real, set: *const sigset_t, info: *mut Info, timeout: *const libc::timespec) -> c_int {
        // SAFETY: the host's arguments, with details and a time of our own.
        unsafe {
            if !may_take_ours(set) || !timeout.is_null() && !is_readable(timeout as u64) {
                return real(set, info, timeout);
            }
            let (mut taken, mut left, began_ns) = (Info::default(), timeout.as_ref().copied(), Clock::MONOTONIC.now_ns());
            loop {
                let signal = real(set, &mut taken, left.as_ref().map_or(std::ptr::null(), |left| left));
                if signal <= 0 {
                    return signal;
                }
                if !actions::is_claimed(signal) || Origin::of(&taken) == Origin::Host {
                    info.as_mut().into_iter().for_each(|info| *info = taken);
                    return signal;
                }
                let waited_ns = Clock::MONOTONIC.now_ns() - began_ns;
                left = timeout.as_ref().map(|&whole| timespec(nanoseconds(whole).saturating_sub(waited_ns)));
            }
        }
    }

    fn sigwaitinfo(_real, set: *const sigset_t, info: *mut Info) -> c_int {
        // SAFETY: the host's arguments, and libc's function does just this.
        unsafe { sigtimedwait::<0>(set, info, std::ptr::null()) }
    }

    fn sigwait(real, set: *const sigset_t, signal: *mut c_int) -> c_int {
        // SAFETY: the host's arguments.
        unsafe {
            if !may_take_ours(set) {
                return real(set, signal);
            }
            keeping_errno(|| loop {
                match Errno::result(sigwaitinfo::<0>(set, std::ptr::null_mut())) {
                    Ok(taken) => {
                        signal.write(taken);
                        return 0;
                    }
                    Err(Errno::EINTR) => {}
                    Err(error) => return error as c_int,
                }
            })
        }
    }
}
