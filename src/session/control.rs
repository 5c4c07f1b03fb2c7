//! Starting, saving and stopping the profile of the whole process.

use super::quiet::{quietly, wait_for};
pub use super::state::Plan;
use super::state::{Session, locked};
use super::{Failure, Host, Statistics, guests, host_handlers, thread_life, watcher, writer};
use crate::base::os::memory::proc_file;
use crate::base::os::owner;
use crate::base::os::process;
use crate::base::text::{Path, Text};
use crate::sampler::output::OUTPUT;
use crate::sampler::run::{RUN, Shape};
use crate::sampler::signals::actions;
use crate::sampler::{self, feed};

/// The run that feeds the requests.
pub(super) struct Sampling {
    pub epoch: u32,
    pub shape: Shape,
    pub metric: Text<257>,
}

/// `start` restricts the work to the profile that `begin` gave that number.
fn while_running<T>(
    start: Option<u32>,
    work: impl FnOnce(&mut Session, &mut u64) -> Result<T, Failure>,
) -> Result<T, Failure> {
    locked(|session, mask| {
        if session.has_profile() && session.is_latest(start) {
            work(session, mask)
        } else {
            Err(Failure::NotRunning)
        }
    })
}

/// Returns the profile's number. In a signal handler the caller cannot set itself up, and is found like any other thread.
pub fn begin(plan: &Plan, may_attach_caller: bool) -> Result<u32, Failure> {
    locked(|session, mask| {
        if session.has_profile() {
            return Err(Failure::AlreadyRunning);
        }
        // The requests will listen to the program's profile instead.
        session.stop_serving(mask);
        session.begin(plan, may_attach_caller.then_some(mask))
    })
}

pub(super) fn stand_by(host: Host) -> Result<(), Failure> {
    locked(|session, mask| {
        session.make_ready(host)?;
        feed::set_expected(true);
        thread_life::attach_caller(mask);
        host_handlers::fit_all();
        Ok(())
    })
}

/// Turns the feed on if the plan's event is being sampled, and starts a run with no file if nothing is.
pub(super) fn serve(plan: &Plan) -> Result<Sampling, Failure> {
    locked(|session, _| {
        if !RUN.is_running() {
            session.begin_serving(plan)?;
        }
        if session.metric.as_bytes() == plan.metric.as_bytes() {
            feed::turn_on().map_err(Failure::Memory)?;
        }
        let epoch = RUN.epoch().ok_or(Failure::NotRunning)?;
        Ok(Sampling { epoch, shape: RUN.shape(), metric: session.metric.clone() })
    })
}

pub(super) fn stop_serving() {
    let _ = locked(|session, mask| {
        feed::turn_off();
        session.stop_serving(mask);
        Ok(())
    });
}

/// Has the waits so far counted. That may write to the file, so the caller has the host's descriptors.
pub fn catch_up() {
    let _ = while_running(None, |_, _| {
        watcher::catch_up();
        Ok(())
    });
}

/// The same for a run with no file, which any thread may do.
pub(super) fn catch_up_if_serving() {
    let _ = locked(|session, _| Ok((RUN.is_running() && session.is_serving).then(watcher::catch_up)));
}

/// The number of the running profile or else the last, or 0.
pub fn latest() -> u32 {
    locked(|session, _| Ok(session.starts)).unwrap_or(0)
}

pub fn flush(start: Option<u32>) -> Result<(), Failure> {
    while_running(start, |session, _| {
        watcher::catch_up();
        session.save(&mut *wait_for(&OUTPUT).ok_or(Failure::Stuck)?, |_| {})
    })
}

/// For a process that may be gone after its next call. A window then has its name.
pub fn before_leaving() {
    if RUN.has_file() && flush(None) != Err(Failure::RawChild) {
        let _ = while_running(None, |session, _| {
            session.windows.publish(&mut *wait_for(&OUTPUT).ok_or(Failure::Stuck)?)
        });
    }
}

/// Saves, and keeps the files open from now on.
pub fn hold_file() {
    let hold = |session: &mut Session, _: &mut u64| {
        Ok(!session.windows.forbids_holding()
            && !std::mem::replace(&mut session.is_file_held, true)
            && wait_for(&OUTPUT).is_some_and(|mut output| output.destination.hold()))
    };
    if RUN.is_running() && while_running(None, hold) == Ok(true) {
        let _ = flush(None);
    }
    guests::hold_files();
    if sampler::is_active() && owner::is_caller() && process::is_sandboxed() {
        quietly(|_| proc_file::get());
    }
}

/// Runs `work` while there is neither a watcher nor a writer. None if there can be none.
pub fn without_raw_threads<T>(work: impl FnOnce() -> T) -> Option<T> {
    actions::has_claimed().then_some(())?;
    let outcome = locked(|session, _| {
        let had_watcher = watcher::exists();
        watcher::stop();
        writer::wait_until_gone();
        let result = work();
        had_watcher.then(|| session.start_watcher());
        Ok(result)
    });
    outcome.ok()
}

/// A profile that has ended by its duration can be stopped once more.
pub fn stop(start: Option<u32>) -> Result<(), Failure> {
    locked(|session, mask| match session.is_latest(start) {
        true if session.has_profile() => session.end(mask),
        true => session.untold.take().unwrap_or(Err(Failure::NotRunning)),
        false => Err(Failure::NotRunning),
    })
}

/// Stops any running profile, for a caller that cannot take an error. Returns whether there was one.
pub fn stop_and_warn() -> bool {
    let stop = |session: &mut Session, mask: &mut u64| {
        let outcome = if session.has_profile() { Some(session.end(mask)) } else { session.untold.take() };
        outcome.and_then(Result::err).into_iter().for_each(|failure| session.warn_of(failure));
        Ok(outcome.is_some())
    };
    actions::has_claimed() && locked(stop) == Ok(true)
}

pub fn set_paused(start: Option<u32>, is_paused: bool) -> Result<(), Failure> {
    while_running(start, |session, _| {
        watcher::catch_up();
        session.set_paused(is_paused);
        Ok(())
    })
}

pub fn statistics() -> Result<Statistics, Failure> {
    locked(|session, _| Ok(session.statistics()))
}

/// Seconds since 1970.
pub fn started_at() -> u64 {
    locked(|session, _| Ok(session.started_at)).unwrap_or(0)
}

/// The file of the running profile or the last one: its absolute path, or the name as it was given.
pub fn file_name(as_given: bool) -> Path {
    let mut name = Path::new();
    let _ = locked(|session, _| {
        let output = wait_for(&OUTPUT).ok_or(Failure::Stuck)?;
        let start = if as_given { session.prefix_length } else { 0 };
        name.push(output.destination.path().as_bytes().get(start..).unwrap_or_default());
        Ok(())
    });
    name
}
