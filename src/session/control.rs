//! Starting, saving and stopping, under one lock.

use super::prepare::Host;
use super::quiet::{quietly, wait_for, wait_until};
use super::stderr::Stderr;
use super::windows::{Due, Windows};
use super::{Failure, Manner, Statistics, host_handlers, thread_life, trial, watcher};
use crate::sampler::jit::perf_map;
use crate::options::Schedule;
use crate::sampler::lane::{self, Lane};
use crate::sampler::os::clock::{Clock, NANOS_PER_SECOND};
use crate::sampler::os::{Errno, gate, process};
use crate::sampler::output::{Naming, OUTPUT, ProfileFile};
use crate::sampler::run::{Measure, RUN, Settings};
use crate::sampler::signals::{self, actions};
use crate::sampler::text::Path;
use crate::sampler::threads::discovery::DISCOVERY;
use crate::sampler::threads::registry;
use crate::sampler::totals::TOTALS;
use crate::sampler::try_lock::TryLock;
use crate::sampler::{self, delivery, handler};

/// They stand in for holders that have been preempted.
const EXTRA_LANES: usize = 2;

pub struct Plan<'a> {
    pub settings: Settings,
    /// The event's name.
    pub metric: &'a str,
    pub pattern: &'a [&'a [u8]],
    pub prefix_length: usize,
    pub manner: Manner,
    pub host: Host,
    pub schedule: Schedule,
}

/// Touched only under its lock, which comes before the output's.
pub(super) struct Session {
    pub host: Host,
    starts: u32,
    announces: bool,
    is_collected: bool,
    stderr: Stderr,
    prefix_length: usize,
    started_at: u64,
    /// The process's CPU time that the profile does not answer for: before it started, and in pauses.
    excused_ns: u64,
    paused_at_ns: u64,
    windows: Windows,
    /// How a profile went that ended by its duration, until somebody has been told.
    untold: Option<Result<(), Failure>>,
}

pub(super) static SESSION: TryLock<Session> = TryLock::new(Session {
    host: Host::UNKNOWN,
    starts: 0,
    announces: false,
    is_collected: false,
    stderr: Stderr::NONE,
    prefix_length: 0,
    started_at: 0,
    excused_ns: 0,
    paused_at_ns: 0,
    windows: Windows::NONE,
    untold: None,
});

pub(super) fn locked<T>(
    work: impl FnOnce(&mut Session, &mut u64) -> Result<T, Failure>,
) -> Result<T, Failure> {
    if actions::has_claimed() && !RUN.is_own_process() {
        return Err(Failure::RawChild);
    }
    quietly(|mask| {
        let mut session = wait_for(&SESSION).ok_or(Failure::Stuck)?;
        // Unlike a handler, this cannot leave a file for later.
        let _pass = wait_until(|| gate::DESCRIPTORS.pass());
        work(&mut session, mask)
    })
}

/// `start` restricts the work to the profile that `begin` gave that number.
fn while_running<T>(
    start: Option<u32>,
    work: impl FnOnce(&mut Session, &mut u64) -> Result<T, Failure>,
) -> Result<T, Failure> {
    locked(|session, mask| {
        if RUN.is_running() && session.is_latest(start) {
            work(session, mask)
        } else {
            Err(Failure::NotRunning)
        }
    })
}

/// Returns the profile's number. In a signal handler the caller cannot set itself up, and is found like any other thread.
pub fn begin(plan: &Plan, may_attach_caller: bool) -> Result<u32, Failure> {
    locked(|session, mask| {
        if RUN.is_running() {
            return Err(Failure::AlreadyRunning);
        }
        // It may still be on its way out of a profile that it ended.
        watcher::stop();
        trial::check(&plan.settings)?;
        // With an exact event, a thread may be in a lane most of the time.
        lane::allocate(
            plan.host.cpus + if plan.settings.measure == Measure::Events { 62 } else { EXTRA_LANES },
        )
        .map_err(Failure::Memory)?;
        let mut output = wait_for(&OUTPUT).ok_or(Failure::Stuck)?;
        session.windows.begin(plan.schedule, plan.pattern, plan.manner.naming, &mut output)?;

        session.untold = None;
        RUN.set_writes(!session.windows.has_delay());
        RUN.configure(&plan.settings);
        signals::set_uses_traps(plan.settings.counting.uses_traps());
        delivery::look_for_go();
        RUN.set_wraps_libc(plan.host.wraps_libc);
        TOTALS.reset();
        output.reset();
        output.subject.shape = plan.settings.shape();
        output.subject.metric.truncate(0).push(plan.metric.as_bytes());
        output.subject.program_name.truncate(0).push(plan.host.program_name);
        if output.destination.exists() {
            // A full disk is for flush and stop to report.
            let _ = output.writer();
        }
        if session.windows.forbids_holding() {
            output.destination.stop_holding();
        }
        drop(output);
        (session.host, session.announces, session.prefix_length) =
            (plan.host, plan.manner.announces, plan.prefix_length);
        (session.stderr, session.is_collected) = (Stderr::now(), plan.manner.collector.is_some());
        registry::reap();
        let is_alone = may_attach_caller && process::thread_count() == Ok(1);
        session.run(may_attach_caller.then_some(mask), is_alone);
        if plan.host.wraps_libc {
            host_handlers::fit_all();
        }
        session.starts += 1;
        Ok(session.starts)
    })
}

fn claim_signals() {
    RUN.take_ownership();
    // SAFETY: it is the sampling handler. Both signals can be caught, so this cannot fail.
    let _ = unsafe { actions::claim_sampling_signals(handler::handle as *const () as usize) };
}

impl Session {
    /// Whether `start` is None, or the number of the running profile or else the last.
    pub(super) fn is_latest(&self, start: Option<u32>) -> bool {
        start.is_none_or(|start| start == self.starts)
    }

    pub(super) fn after_fork(&mut self, output: &mut ProfileFile) {
        self.untold = None;
        self.windows.after_fork(output);
    }

    fn start_watcher(&self) {
        watcher::start(self.windows.next().map(|(_, due_ns)| (due_ns, keep_time as _)));
    }

    /// Installs the handler, if no profile has.
    pub(super) fn make_ready_for_guests(&mut self, host: Host) -> Result<(), Failure> {
        lane::allocate(host.cpus + EXTRA_LANES).map_err(Failure::Memory)?;
        if !sampler::is_active() {
            self.host = host;
            delivery::look_for_go();
            RUN.set_wraps_libc(host.wraps_libc);
            claim_signals();
        }
        Ok(())
    }

    /// Begins to sample, once the settings and the output are ready. `mask` is the caller's, to set it up.
    pub(super) fn run(&mut self, mask: Option<&mut u64>, is_alone: bool) {
        TOTALS.reset();
        claim_signals();
        perf_map::begin();
        RUN.advance();
        if let Some(mask) = mask {
            thread_life::attach_caller(mask);
        }
        if let Some(mut discovery) = wait_for(&DISCOVERY) {
            discovery.start(self.host.wraps_libc, is_alone, self.host.cpus);
        }
        self.start_watcher();
        self.started_at = Clock::REALTIME.now_ns() / NANOS_PER_SECOND;
        self.excused_ns = Clock::PROCESS.now_ns();
        self.paused_at_ns = self.excused_ns;
    }

    /// Counts as lost the CPU time that no sample stands for, if that is more than chance explains.
    fn count_unsampled_time(&self) {
        let used = if RUN.is_paused() { self.paused_at_ns } else { Clock::PROCESS.now_ns() }
            .saturating_sub(self.excused_ns);
        let seen = (TOTALS.recorded.get() + TOTALS.filtered.get() + TOTALS.missed.get()) * RUN.period_ns();
        let unseen = used.saturating_sub(seen);
        if RUN.measure() == Measure::Cpu
            && !RUN.is_past_deadline()
            && unseen > used / 20 + 4 * RUN.timer_step_ns()
        {
            TOTALS.missed.add(unseen / RUN.period_ns());
        }
    }

    /// Saves every lane, and then gives it to `afterwards`.
    fn save(&self, output: &mut ProfileFile, afterwards: impl Fn(&mut Lane)) -> Result<(), Failure> {
        self.count_unsampled_time();
        super::jvm::settle();
        // An earlier failure may have passed. Where it cost samples, `loss` remembers it.
        output.error = None;
        let mut outcome = Ok(());
        for lock in lane::all() {
            match wait_for(&lock.0).as_deref_mut() {
                Some(Some(lane)) => {
                    lane.save(output);
                    afterwards(lane);
                }
                _ => outcome = Err(Failure::Stuck),
            }
        }
        let written = Failure::of_saving(output);
        let refused = if RUN.measure() == Measure::Events { Failure::Refused } else { Failure::Watcher };
        let refusal = Some(TOTALS.refusal.get() as i32).filter(|&cause| cause != 0);
        outcome = outcome.and(refusal.map_or(Ok(()), |cause| Err(refused(Errno(cause)))));
        written.and(outcome)
    }

    fn end(&mut self, mask: &mut u64) -> Result<(), Failure> {
        watcher::stop();
        self.end_unwatched(mask)
    }

    fn end_unwatched(&mut self, mask: &mut u64) -> Result<(), Failure> {
        RUN.advance();
        if let Some(mut discovery) = wait_for(&DISCOVERY) {
            discovery.stop();
        }
        registry::all().for_each(|thread| thread.stop_sources());
        thread_life::refresh_caller(mask);

        let mut output = wait_for(&OUTPUT).ok_or(Failure::Stuck)?;
        let outcome = self.save(&mut output, Lane::abandon);
        let outcome = outcome.and(self.windows.publish(&mut output));
        output.destination.close();
        if self.announces && output.destination.exists() {
            let (samples, evictions, bytes) = (TOTALS.recorded.get(), TOTALS.evictions.get(), output.bytes());
            self.stderr
                .print(format_args!("PROFILE: interrupts/evictions/bytes = {samples}/{evictions}/{bytes}"));
        }
        outcome
    }

    fn warn_of(&self, failure: Failure) {
        // A process may outlive the recording, and its folder.
        let is_left_behind = self.is_collected && failure.errno() == libc::ENOENT;
        if let Some(output) = wait_for(&OUTPUT).filter(|_| !is_left_behind) {
            self.stderr.warn(failure.message(output.destination.path().as_bytes()));
        }
    }

    /// Saves the window and begins the next. What cannot be written waits for that, or is reported at the end.
    fn turn_window(&mut self) {
        let Some(mut output) = wait_for(&OUTPUT) else { return };
        let _ = self.save(&mut output, |_| {});
        if let Err(Failure::Write(cause)) = self.windows.publish(&mut output) {
            output.loss = Some(cause);
        }
        self.windows.turn(&mut output);
    }
}

/// The watcher calls it when something is due. Returns when to call it again.
fn keep_time() -> Option<u64> {
    // Whoever has the lock may be waiting for the watcher to end.
    let Some(mut session) = SESSION.try_lock() else { return Some(0) };
    watcher::catch_up();
    match session.windows.next().filter(|_| RUN.is_running())?.0 {
        Due::Start => RUN.set_writes(true),
        Due::NextWindow => session.turn_window(),
        Due::End => {
            session.untold = Some(session.end_unwatched(&mut 0));
            return None;
        }
    }
    session.windows.next().map(|(_, due_ns)| due_ns)
}

pub fn flush(start: Option<u32>) -> Result<(), Failure> {
    while_running(start, |session, _| {
        watcher::catch_up();
        session.save(&mut *wait_for(&OUTPUT).ok_or(Failure::Stuck)?, |_| {})
    })
}

/// For a process that may be gone after its next call. A window then has its name.
pub fn before_leaving() {
    if RUN.is_running() && flush(None) != Err(Failure::RawChild) {
        let _ = while_running(None, |session, _| {
            session.windows.publish(&mut *wait_for(&OUTPUT).ok_or(Failure::Stuck)?)
        });
    }
}

/// Saves, and keeps the file open from now on.
pub fn hold_file() {
    let hold = |session: &mut Session, _: &mut u64| {
        Ok(!session.windows.forbids_holding()
            && wait_for(&OUTPUT).is_some_and(|mut output| output.destination.hold()))
    };
    if RUN.is_running() && while_running(None, hold) == Ok(true) {
        let _ = flush(None);
    }
}

/// None unless the watcher is running.
pub fn without_watcher<T>(work: impl FnOnce() -> T) -> Option<T> {
    watcher::is_running().then_some(())?;
    let outcome = locked(|session, _| {
        watcher::stop();
        let result = work();
        if RUN.is_running() {
            session.start_watcher();
        }
        Ok(result)
    });
    outcome.ok()
}

/// A profile that has ended by its duration can be stopped once more.
pub fn stop(start: Option<u32>) -> Result<(), Failure> {
    locked(|session, mask| match session.is_latest(start) {
        true if RUN.is_running() => session.end(mask),
        true => session.untold.take().unwrap_or(Err(Failure::NotRunning)),
        false => Err(Failure::NotRunning),
    })
}

/// Stops any running profile, for a caller that cannot take an error. Returns whether there was one.
pub fn stop_and_warn() -> bool {
    let stop = |session: &mut Session, mask: &mut u64| {
        let outcome = if RUN.is_running() { Some(session.end(mask)) } else { session.untold.take() };
        outcome.and_then(Result::err).into_iter().for_each(|failure| session.warn_of(failure));
        Ok(outcome.is_some())
    };
    actions::has_claimed() && locked(stop) == Ok(true)
}

pub fn set_paused(start: Option<u32>, is_paused: bool) -> Result<(), Failure> {
    while_running(start, |session, _| {
        watcher::catch_up();
        match (RUN.is_paused(), is_paused) {
            (false, true) => session.paused_at_ns = Clock::PROCESS.now_ns(),
            (true, false) => {
                session.excused_ns += Clock::PROCESS.now_ns().saturating_sub(session.paused_at_ns)
            }
            _ => {}
        }
        RUN.set_paused(is_paused);
        Ok(())
    })
}

pub fn statistics() -> Result<Statistics, Failure> {
    locked(|_, _| Ok(Statistics::now(wait_for(&OUTPUT).ok_or(Failure::Stuck)?.bytes())))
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
