//! Signal actions. The host may set any action for a sampling signal and read it back, while the
//! kernel keeps our handler. libc's older calls do not go through `sigaction`, so each is wrapped.

use super::{masks, next};
use crate::sampler::os::signal::{Action, bit, with_all_blocked};
use crate::sampler::run::RUN;
use crate::sampler::signals::actions;
use crate::session::host_handlers;
use libc::{SIG_ERR, c_int, sighandler_t};

const SIG_HOLD: sighandler_t = 2;

/// A child of `vfork` shares our memory but has actions of its own.
fn is_shared(signal: c_int) -> bool {
    actions::is_claimed(signal) && RUN.is_own_process()
}

fn mask_of(action: &mut libc::sigaction) -> &mut u64 {
    // SAFETY: a signal set starts with the one word that the kernel uses.
    unsafe { &mut *(&raw mut action.sa_mask).cast() }
}

fn from_libc(mut action: libc::sigaction) -> Action {
    Action::new(action.sa_sigaction, action.sa_flags, *mask_of(&mut action))
}

fn write_to_libc(action: &Action, out: &mut libc::sigaction) {
    (out.sa_sigaction, out.sa_flags) = (action.handler, action.flags as c_int);
    *mask_of(out) = action.mask;
}

/// Returns the old action.
fn replace(signal: c_int, action: &Action) -> Action {
    let old = with_all_blocked(|_| actions::replace_hosts(signal, action)).unwrap_or_default();
    if old.has_handler() != action.has_handler() {
        host_handlers::fit_all();
    }
    if old.handler != action.handler {
        masks::make_way_for_hosts_handler();
    }
    old
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn sigaction(
    signal: c_int,
    action: *const libc::sigaction,
    old: *mut libc::sigaction,
) -> c_int {
    // SAFETY: each pointer is NULL or an action. They may be the same one, so the new one is copied first.
    unsafe {
        if !actions::has_claimed() {
            return next::sigaction(signal, action, old);
        }
        let new = action.as_ref().copied();
        let hosts = new.map(from_libc);
        if is_shared(signal) {
            let before = hosts.map_or_else(|| actions::hosts(signal), |hosts| replace(signal, &hosts));
            old.as_mut().into_iter().for_each(|old| write_to_libc(&before, old));
            return 0;
        }
        let real = hosts.as_ref().map(host_handlers::to_real);
        let new = new.zip(real).map(|(mut new, real)| {
            write_to_libc(&real, &mut new);
            new
        });
        let status = next::sigaction(signal, new.as_ref().map_or(std::ptr::null(), |new| new), old);
        if let (0, Some(old)) = (status, old.as_mut()) {
            write_to_libc(&host_handlers::to_hosts(signal, &from_libc(*old)), old);
        }
        if let (0, Some((hosts, real))) = (status, hosts.zip(real)) {
            host_handlers::note(signal, &hosts, &real);
        }
        status
    }
}

/// Does what one of the older calls does, which is `real` for any signal but ours.
fn set_handler(signal: c_int, action: Action, real: impl FnOnce() -> sighandler_t) -> sighandler_t {
    if is_shared(signal) && action.handler != SIG_ERR {
        return replace(signal, &action).handler;
    }
    let old = host_handlers::to_hosts(signal, &Action { handler: real(), ..action });
    if actions::has_claimed() && old.handler != SIG_ERR {
        host_handlers::note(signal, &action, &action);
        host_handlers::fit(signal);
    }
    old.handler
}

macro_rules! signal_functions {
    ($($name:ident)* => $real:ident, $flags:expr, $mask:expr) => {$(
        #[unsafe(no_mangle)]
        pub unsafe extern "C-unwind" fn $name(signal: c_int, handler: sighandler_t) -> sighandler_t {
            // SAFETY: the host's arguments.
            set_handler(signal, Action::new(handler, $flags, $mask(signal)), || unsafe { next::$real(signal, handler) })
        }
    )*};
}

signal_functions!(signal bsd_signal ssignal => signal, libc::SA_RESTART, bit);
// Strict ISO C gets the second name for `signal`.
signal_functions!(sysv_signal __sysv_signal => sysv_signal, libc::SA_RESETHAND | libc::SA_NODEFER, |_| 0);

#[unsafe(no_mangle)]
pub extern "C-unwind" fn sigignore(signal: c_int) -> c_int {
    if !is_shared(signal) {
        // SAFETY: no memory is involved.
        return unsafe { next::sigignore(signal) };
    }
    replace(signal, &Action::new(libc::SIG_IGN, 0, 0));
    0
}

#[unsafe(no_mangle)]
pub extern "C-unwind" fn siginterrupt(signal: c_int, interrupts: c_int) -> c_int {
    if !is_shared(signal) {
        // SAFETY: no memory is involved.
        return unsafe { next::siginterrupt(signal, interrupts) };
    }
    let (action, restart) = (actions::hosts(signal), libc::SA_RESTART as u64);
    replace(
        signal,
        &Action { flags: action.flags & !restart | if interrupts == 0 { restart } else { 0 }, ..action },
    );
    0
}

#[unsafe(no_mangle)]
pub unsafe extern "C-unwind" fn sigset(signal: c_int, handler: sighandler_t) -> sighandler_t {
    if !is_shared(signal) || handler == SIG_ERR {
        // SAFETY: the host's arguments.
        let old = unsafe { next::sigset(signal, handler) };
        return host_handlers::to_hosts(signal, &Action { handler: old, ..Action::default() }).handler;
    }
    let (old, how) = match handler {
        SIG_HOLD => (actions::hosts(signal), libc::SIG_BLOCK),
        _ => (replace(signal, &Action::new(handler, 0, 0)), libc::SIG_UNBLOCK),
    };
    // SAFETY: a set is plain words, and these two outlive the call.
    let was_blocked = unsafe {
        let (mut set, mut before): (libc::sigset_t, libc::sigset_t) = std::mem::zeroed();
        libc::sigaddset(&mut set, signal);
        masks::sigprocmask(how, &set, &mut before);
        libc::sigismember(&before, signal) == 1
    };
    if was_blocked { SIG_HOLD } else { old.handler }
}
