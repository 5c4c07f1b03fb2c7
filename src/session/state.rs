//! What the session knows of the run, and the steps of its life. One lock guards it.

use super::prepare::Host;
use super::quiet::{quietly, wait_for, wait_until};
use super::stderr::Stderr;
use super::windows::{Due, Windows};
use super::{Failure, Manner, Statistics, host_handlers, jvm, thread_life, trial, watcher};
use crate::base::os::clock::{Clock, NANOS_PER_SECOND};
use crate::base::os::owner;
use crate::base::os::{Errno, gate, memory, process};
use crate::base::text::Text;
use crate::base::try_lock::TryLock;
use crate::options::Schedule;
use crate::sampler::jit::perf_map;
use crate::sampler::lane::{self, Lane};
use crate::sampler::output::{OUTPUT, ProfileFile};
use crate::sampler::run::{Measure, RUN, Settings};
use crate::sampler::signals::{self, actions};
use crate::sampler::threads::discovery::DISCOVERY;
use crate::sampler::threads::registry;
use crate::sampler::totals::TOTALS;
use crate::sampler::{self, delivery, feed, handler};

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
    /// Of the file's disk.
    pub may_hang: bool,
    pub schedule: Schedule,
}

/// Touched only under its lock, which comes before the output's.
pub(super) struct Session {
    pub host: Host,
    pub starts: u32,
    announces: bool,
    is_collected: bool,
    /// The profile was ended after its lease, so not all its time was sampled.
    is_overdue: bool,
    stderr: Stderr,
    /// The run has no file, and is there only for requests.
    pub is_serving: bool,
    /// Those of the last profile, once such a run has taken over the totals.
    last_statistics: Option<Statistics>,
    pub metric: Text<257>,
    pub prefix_length: usize,
    pub started_at: u64,
    /// The process's CPU time that the profile does not answer for: before it started, and in pauses.
    excused_ns: u64,
    paused_at_ns: u64,
    /// As it was last seen. The output's lock may be held for as long as a disk hangs.
    file_bytes: u64,
    /// The host has changed its user or root, so the file stays open.
    pub is_file_held: bool,
    pub windows: Windows,
    /// How a profile went that ended by its duration, until somebody has been told.
    pub untold: Option<Result<(), Failure>>,
}

pub(super) static SESSION: TryLock<Session> = TryLock::new(Session {
    host: Host::UNKNOWN,
    starts: 0,
    announces: false,
    is_collected: false,
    is_overdue: false,
    stderr: Stderr::NONE,
    is_serving: false,
    last_statistics: None,
    metric: Text::new(),
    prefix_length: 0,
    started_at: 0,
    excused_ns: 0,
    paused_at_ns: 0,
    file_bytes: 0,
    is_file_held: false,
    windows: Windows::NONE,
    untold: None,
});

pub(super) fn locked<T>(
    work: impl FnOnce(&mut Session, &mut u64) -> Result<T, Failure>,
) -> Result<T, Failure> {
    if actions::has_claimed() && !owner::is_caller() {
        return Err(Failure::RawChild);
    }
    quietly(|mask| {
        let mut session = wait_for(&SESSION).ok_or(Failure::Stuck)?;
        // Unlike a handler, this cannot leave a file for later.
        let _pass = wait_until(|| gate::DESCRIPTORS.pass());
        let outcome = work(&mut session, mask);
        if !watcher::is_running() && watcher::is_needed_by_guests() {
            session.start_watcher();
        }
        outcome
    })
}

fn claim_signals() {
    owner::become_owner();
    // SAFETY: it is the sampling handler. Both signals can be caught, so this cannot fail.
    let _ = unsafe { actions::claim_sampling_signals(handler::handle as *const () as usize) };
}

/// Of the threads that a profile answers for.
fn hosts_cpu_ns() -> u64 {
    let services = registry::all().filter(|thread| thread.is_service());
    let ours: u64 = services.map(|thread| Clock::of_thread(thread.tid()).now_ns()).sum();
    Clock::PROCESS.now_ns().saturating_sub(ours)
}

/// Tries what the run needs, before anything is changed.
fn check(plan: &Plan) -> Result<(), Failure> {
    // It may still be on its way out of a profile that it ended.
    watcher::stop();
    trial::check(&plan.settings)?;
    // With an exact event, a thread may be in a lane most of the time.
    let extra = if plan.settings.measure == Measure::Events { 62 } else { EXTRA_LANES };
    lane::allocate(plan.host.cpus + extra).map_err(Failure::Memory)
}

fn stop_sampling(mask: &mut u64) {
    RUN.stop();
    feed::turn_off();
    let discovery = wait_for(&DISCOVERY);
    RUN.end_lease();
    discovery.into_iter().for_each(|mut discovery| discovery.stop());
    registry::all().for_each(|thread| thread.stop_sources());
    thread_life::refresh_caller(mask);
    if !sampler::is_active() {
        memory::proc_file::close();
    }
}

impl Session {
    /// Whether a profile that the program asked for is running.
    pub fn has_profile(&self) -> bool {
        RUN.has_file() && !self.is_serving
    }

    /// Returns the profile's number. `mask` is the caller's, to set it up.
    pub fn begin(&mut self, plan: &Plan, mask: Option<&mut u64>) -> Result<u32, Failure> {
        check(plan)?;
        let mut output = wait_for(&OUTPUT).ok_or(Failure::Stuck)?;
        output.destination.may_hang = plan.may_hang;
        self.windows.begin(plan.schedule, plan.pattern, plan.manner.naming, &mut output)?;
        TOTALS.reset();
        owner::become_owner();
        output.reset();
        output.subject.shape = plan.settings.shape();
        output.subject.metric.truncate(0).push(plan.metric.as_bytes());
        output.subject.program_name.truncate(0).push(plan.host.program_name);
        if output.destination.exists() {
            // A full disk is for flush and stop to report.
            let _ = output.writer();
        }
        if self.windows.forbids_holding() {
            output.destination.stop_holding();
        }
        output.destination.rest();
        (self.file_bytes, self.is_file_held) = (output.bytes(), false);
        drop(output);
        (self.announces, self.prefix_length) = (plan.manner.announces, plan.prefix_length);
        (self.stderr, self.is_collected) = (Stderr::now(), plan.manner.lease.is_some());
        self.is_overdue = false;
        (self.is_serving, self.untold, self.starts) = (false, None, self.starts + 1);
        RUN.set_writes(!self.windows.has_delay());
        self.configure_and_run(plan, mask);
        Ok(self.starts)
    }

    /// The last profile's file is left as it is.
    pub fn begin_serving(&mut self, plan: &Plan) -> Result<(), Failure> {
        check(plan)?;
        (self.last_statistics, self.is_serving) = (Some(self.statistics()), true);
        RUN.set_writes(false);
        self.configure_and_run(plan, None);
        Ok(())
    }

    pub fn statistics(&mut self) -> Statistics {
        self.file_bytes = OUTPUT.try_lock().map_or(self.file_bytes, |output| output.bytes());
        match self.last_statistics {
            Some(statistics) if self.is_serving => statistics,
            _ => Statistics::now(self.has_profile(), self.file_bytes),
        }
    }

    pub fn stop_serving(&mut self, mask: &mut u64) {
        if RUN.is_running() && self.is_serving {
            watcher::stop();
            stop_sampling(mask);
        }
    }

    fn configure_and_run(&mut self, plan: &Plan, mask: Option<&mut u64>) {
        RUN.configure(&plan.settings);
        signals::set_uses_traps(plan.settings.counting.uses_traps());
        if signals::uses_traps() {
            host_handlers::unfit(libc::SIGTRAP);
        }
        delivery::look_for_go();
        self.host = plan.host;
        self.metric.truncate(0).push(plan.metric.as_bytes());
        registry::reap();
        let is_alone = mask.is_some() && process::thread_count() == Ok(1);
        self.run(mask, is_alone);
        host_handlers::fit_all();
    }

    pub fn set_paused(&mut self, is_paused: bool) {
        match (RUN.is_paused(), is_paused) {
            (false, true) => self.paused_at_ns = hosts_cpu_ns(),
            (true, false) => self.excused_ns += hosts_cpu_ns().saturating_sub(self.paused_at_ns),
            _ => {}
        }
        RUN.set_paused(is_paused);
    }

    /// Whether `start` is None, or the number of the running profile or else the last.
    pub fn is_latest(&self, start: Option<u32>) -> bool {
        start.is_none_or(|start| start == self.starts)
    }

    pub fn after_fork(&mut self, output: &mut ProfileFile) {
        (self.untold, self.file_bytes, self.is_file_held) = (None, 0, false);
        self.windows.after_fork(output);
    }

    pub fn start_watcher(&self) {
        let next = self.windows.next().filter(|_| self.has_profile());
        watcher::start(next.map(|(_, due_ns)| (due_ns, keep_time as _)));
    }

    /// Installs the handler, if no profile has.
    pub fn make_ready(&mut self, host: Host) -> Result<(), Failure> {
        lane::allocate(host.cpus + EXTRA_LANES).map_err(Failure::Memory)?;
        if !sampler::is_active() {
            self.host = host;
            delivery::look_for_go();
            claim_signals();
        }
        Ok(())
    }

    /// Begins to sample, once the settings and the output are ready. `mask` is the caller's, to set it up.
    pub fn run(&mut self, mask: Option<&mut u64>, is_alone: bool) {
        TOTALS.reset();
        claim_signals();
        perf_map::begin();
        RUN.start();
        if let Some(mask) = mask {
            thread_life::attach_caller(mask);
        }
        if let Some(mut discovery) = wait_for(&DISCOVERY) {
            discovery.start(is_alone, self.host.cpus);
        }
        self.start_watcher();
        self.started_at = Clock::REALTIME.now_ns() / NANOS_PER_SECOND;
        self.excused_ns = hosts_cpu_ns();
        self.paused_at_ns = self.excused_ns;
    }

    /// Counts as lost the CPU time that no sample stands for, if that is more than chance explains.
    fn count_unsampled_time(&self) {
        let used =
            if RUN.is_paused() { self.paused_at_ns } else { hosts_cpu_ns() }.saturating_sub(self.excused_ns);
        let seen = (TOTALS.recorded.get() + TOTALS.filtered.get() + TOTALS.missed.get()) * RUN.period_ns();
        let unseen = used.saturating_sub(seen);
        if RUN.measure() == Measure::Cpu
            && !(self.is_overdue || RUN.is_overdue())
            && unseen > used / 20 + 4 * RUN.timer_step_ns()
        {
            TOTALS.missed.add(unseen / RUN.period_ns());
        }
    }

    /// Saves every lane, and then gives it to `afterwards`.
    pub fn save(&mut self, output: &mut ProfileFile, afterwards: impl Fn(&mut Lane)) -> Result<(), Failure> {
        self.count_unsampled_time();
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
        // Only now is it known which Java frames the file needs names for.
        jvm::settle();
        let written = Failure::of_saving(output);
        self.file_bytes = output.bytes();
        let refused = if RUN.measure() == Measure::Events { Failure::Refused } else { Failure::Watcher };
        let refusal = Some(TOTALS.refusal.get() as i32).filter(|&cause| cause != 0);
        outcome = outcome.and(refusal.map_or(Ok(()), |cause| Err(refused(Errno(cause)))));
        written.and(outcome)
    }

    pub fn end(&mut self, mask: &mut u64) -> Result<(), Failure> {
        watcher::stop();
        self.end_unwatched(mask)
    }

    fn end_unwatched(&mut self, mask: &mut u64) -> Result<(), Failure> {
        self.is_overdue = RUN.is_overdue();
        stop_sampling(mask);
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

    pub fn warn_of(&self, failure: Failure) {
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
