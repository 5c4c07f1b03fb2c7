//! The signal handler. It runs with every signal blocked.

use super::delivery::forward::{forward, is_forwarded};
use super::delivery::restart;
use super::signals::{self, Origin, actions};
use super::sources::preopened;
use super::threads::{Thread, registry};
use super::{dispatch, events};
use crate::base::arch::{self, Context};
use crate::base::os::process;
use crate::base::os::signal::{self, Info, bit};

/// # Safety
/// Only the kernel calls it, or another handler with the kernel's arguments.
pub unsafe extern "C" fn handle(signal: i32, info: *mut Info, context: *mut Context) {
    // SAFETY: both are in this thread's signal frame.
    unsafe {
        if info.is_null() || context.as_ref().is_none_or(is_forwarded) {
            return;
        }
        (*context).allow_unaligned_access();
        // A handler that replaced ours and calls it may have left signals open.
        let is_chained = Context::restorer(context) != arch::signal_restorer();
        let mask = is_chained.then(|| signal::set_mask(u64::MAX));
        let next = respond(signal, &*info, &mut *context);
        mask.map(signal::set_mask);
        // Nothing here needs dropping.
        match next {
            Next::Return => {}
            Next::Forward => forward(signal, info, context, bit(signals::spare()) & !bit(signal)),
            Next::LeaveToHostsSignal => restart::leave_to_hosts_signal(&mut *context),
        }
    }
}

/// What is left to do on the stack that the signal came on.
enum Next {
    Return,
    Forward,
    LeaveToHostsSignal,
}

#[inline]
fn respond(signal: i32, details: &Info, interrupted: &mut Context) -> Next {
    let origin = Origin::of(details);
    let (mut is_held_back, mut is_after_hosts_event) = (false, false);
    if let Some(thread) = find_thread(origin, details, interrupted) {
        let stack = thread.stack_to_leave_for(&raw const *interrupted as usize);
        let work = || match (thread.enter(), origin) {
            (None, _) => {}
            (Some(mut current), Origin::Host) => {
                is_held_back = current.yield_signal(signal, &mut interrupted.mask)
            }
            (Some(mut current), _) => {
                is_after_hosts_event = dispatch::on_signal(&mut current, origin, details, interrupted)
            }
        };
        // SAFETY: only this thread uses our stack, and nothing is on it while the thread runs elsewhere.
        unsafe { arch::on_stack(stack, work) };
    }
    if is_held_back {
        signals::make_pending_again(details);
    }
    match origin {
        Origin::Host if !is_held_back => Next::Forward,
        _ if is_after_hosts_event && signal == libc::SIGTRAP && interrupted.was_waiting() => {
            Next::LeaveToHostsSignal
        }
        _ => Next::Return,
    }
}

/// This still runs on the interrupted stack, which may be nearly full.
#[inline]
fn find_thread(origin: Origin, info: &Info, context: &Context) -> Option<&'static Thread> {
    match origin {
        Origin::Perf | Origin::Tick(_) | Origin::GuestWait => {
            Thread::above(&context.stack).or_else(|| find_by_id(info))
        }
        Origin::Attach | Origin::Watchdog => find_or_adopt(),
        Origin::Host => actions::is_claimed(info.signal).then(registry::current)?,
    }
}

/// After a trap it makes no system call, which might be the event.
#[cold]
fn find_by_id(info: &Info) -> Option<&'static Thread> {
    let tid = signals::trapped_thread(info).unwrap_or_else(process::tid);
    registry::of_tid(tid).or_else(|| preopened::exists(tid).then(find_or_adopt)?)
}

#[cold]
fn find_or_adopt() -> Option<&'static Thread> {
    registry::current().or_else(|| registry::bind(events::any_running().then(registry::claim)??, true))
}
