//! The signal handler. It runs with every signal blocked.

use super::delivery::forward::{forward, is_forwarded};
use super::delivery::restart;
use super::signals::{self, Origin, actions};
use super::sources::preopened;
use super::threads::{Thread, plain_host_mask, registry};
use super::{dispatch, events, lockstep};
use crate::base::arch::{self, Context};
use crate::base::os::memory::read_checked;
use crate::base::os::signal::{self, Info, bit};
use crate::base::os::{call_dispatch, process};

/// What to install.
pub fn address() -> usize {
    arch::handler_address!(handle)
}

/// # Safety
/// Only the kernel calls it, or another handler with the kernel's arguments.
pub unsafe extern "C" fn handle(signal: i32, info: *mut Info, context: *mut Context, fourth: usize) {
    // SAFETY: both are in this thread's signal frame.
    unsafe {
        if info.is_null() || context.as_ref().is_none_or(is_forwarded) {
            return;
        }
        (*context).allow_unaligned_access();
        let known = Thread::above(&(*context).stack);
        let guarded = known.filter(|thread| thread.is_guarded()).inspect(|thread| thread.lift_guard());
        // A handler that replaced ours and calls it may have left signals open.
        let is_chained = Context::restorer(context, fourth) != arch::signal_restorer();
        let mask = is_chained.then(|| signal::set_mask(u64::MAX));
        let next = match guarded {
            None => respond(signal, &*info, &mut *context, known),
            Some(thread) => respond_under_guard(thread, &*info, &mut *context, is_chained),
        };
        mask.map(signal::set_mask);
        // Nothing here needs dropping.
        match next {
            Next::Return => {}
            Next::Forward => forward(signal, info, context, (*context).mask),
            Next::LeaveToHostsSignal => restart::leave_to_hosts_signal(signal, info, context, is_chained),
        }
    }
}

/// What is left to do on the stack that the signal came on.
enum Next {
    Return,
    Forward,
    LeaveToHostsSignal,
}

#[cold]
fn respond_under_guard(
    thread: &'static Thread,
    info: &Info,
    context: &mut Context,
    is_chained: bool,
) -> Next {
    let call = call_dispatch::blocked_call(info);
    if call.is_none() && Origin::of(info) == Origin::Host {
        thread.take_guard_down(&mut context.mask);
        // The guard had unblocked it.
        if info.signal == libc::SIGSYS && context.mask & bit(libc::SIGSYS) != 0 {
            signals::make_pending_again(info);
            return Next::Return;
        }
        return respond(info.signal, info, context, Some(thread));
    }
    let may_stay = match call {
        Some(call) => lockstep::on_trap(thread, call, context),
        None => matches!(respond(info.signal, info, context, Some(thread)), Next::Return),
    };
    lockstep::after_signal(thread, may_stay && !is_chained, &mut context.mask);
    Next::Return
}

/// `known` is the thread whose alternate stack is set.
#[inline]
fn respond(signal: i32, details: &Info, interrupted: &mut Context, known: Option<&'static Thread>) -> Next {
    let origin = Origin::of(details);
    let (mut is_held_back, mut is_after_hosts_event) = (false, false);
    if let Some(thread) = find_thread(origin, details, known) {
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
    } else if origin == Origin::Host && known.is_some_and(|parent| parent.plain_spare() == Some(signal)) {
        // A child of `vfork` cannot be told from its parent without a system call, so its mask leaves the spare open too.
        let host_mask = plain_host_mask(interrupted.mask, signal);
        is_held_back = core::mem::replace(&mut interrupted.mask, host_mask) != host_mask;
    }
    if is_held_back {
        signals::make_pending_again(details);
    }
    match origin {
        Origin::Host if !is_held_back => Next::Forward,
        // Perf's other signals come only from user code.
        Origin::Perf if signal != libc::SIGTRAP => Next::Return,
        _ if is_after_hosts_event && interrupted.was_waiting(read_checked) => Next::LeaveToHostsSignal,
        _ => Next::Return,
    }
}

/// This still runs on the interrupted stack, which may be nearly full.
#[inline]
fn find_thread(origin: Origin, info: &Info, known: Option<&'static Thread>) -> Option<&'static Thread> {
    match origin {
        Origin::Perf | Origin::Tick(_) | Origin::GuestWait | Origin::FineTimer => {
            known.or_else(|| find_by_id(info))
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
