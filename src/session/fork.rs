//! A forked child leaves its parent's profile and starts its own.

use super::quiet::{quietly_on, shut};
use super::state::SESSION;
use super::{exec, guests, thread_life, watcher, writer};
use crate::base::os::memory::proc_file;
use crate::base::os::owner;
use crate::base::os::{gate, signal};
use crate::error::Error;
use crate::sampler::output::OUTPUT;
use crate::sampler::run::RUN;
use crate::sampler::threads::discovery::DISCOVERY;
use crate::sampler::threads::{Thread, registry};
use crate::sampler::unwind::framehop_rules;
use crate::sampler::{feed, guest, jit, lane, modules};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

static HAS_HANDLERS: AtomicBool = AtomicBool::new(false);

pub(super) fn install_handlers() -> Result<(), Error> {
    // SAFETY: the library is never unloaded, and each function is fit for its moment.
    match unsafe { libc::pthread_atfork(Some(before), Some(in_parent), Some(in_child)) } {
        0 => {
            HAS_HANDLERS.store(true, Relaxed);
            Ok(())
        }
        errno => Err(Error::new(errno, "cannot register fork handlers: out of memory")),
    }
}

/// For a process that uses descriptors though it may never sample: makes the gates its own, and then each child's.
pub fn keep_gates() {
    extern "C" fn take_over() {
        // The host's handlers may run before `in_child`, and must find that the state is still the parent's.
        if !HAS_HANDLERS.load(Relaxed) {
            gate::reset_in_child();
            owner::become_owner();
        }
    }
    // SAFETY: the library is never unloaded, and the function is fit for a new child.
    if unsafe { libc::pthread_atfork(None, None, Some(take_over)) } == 0 && !owner::is_caller() {
        owner::become_owner();
    }
}

/// No lock is held across the fork: its holder could be waiting for the allocator's, and so on.
extern "C" fn before() {
    shut(&gate::FORKS);
}

extern "C" fn in_parent() {
    gate::FORKS.reopen();
}

extern "C" fn in_child() {
    let survivor = thread_life::remembered().or_else(|| Thread::above(&signal::alternate_stack()));
    quietly_on(survivor, |mask| {
        gate::reset_in_child();
        owner::become_owner();
        let (was_running, is_overdue) = (RUN.stop(), RUN.is_overdue());
        if is_overdue {
            RUN.end_lease();
        }
        // SAFETY: this is the child's only thread, and it held none of these when it forked,
        // since they are only held with signals blocked and around no call of the host's.
        let mut session = unsafe {
            exec::after_fork();
            registry::after_fork(survivor);
            watcher::after_fork();
            writer::after_fork();
            proc_file::after_fork();
            feed::after_fork();
            guests::after_fork();
            modules::after_fork();
            jit::after_fork();
            framehop_rules::after_fork();
            DISCOVERY.seize().after_fork();
            lane::all().iter().for_each(|lock| lock.0.seize().iter_mut().for_each(|lane| lane.clear()));
            let mut output = OUTPUT.seize();
            output.destination.leave_parents();
            output.reset();
            let mut session = SESSION.seize();
            session.after_fork(&mut output);
            session
        };
        if was_running && !is_overdue && !session.is_serving {
            session.run(Some(mask), true);
            jit::perf_map::disown();
        } else if was_running || is_overdue || guest::any_in_use() {
            thread_life::refresh_caller(mask);
            session.start_watcher();
        }
    });
}
