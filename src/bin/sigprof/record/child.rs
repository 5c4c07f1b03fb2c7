//! Runs the command as if its caller had: with the same signal state, the same signals and the same ending.

use super::witness::{PATIENCE, Witness, take_signal};
use crate::terminal::say;
use nix::sys::resource::{Resource, UsageWho, getrusage, setrlimit};
use nix::sys::signal::{self, SigHandler, SigSet, SigmaskHow, Signal};
use nix::sys::time::TimeValLike;
use nix::unistd::{Pid, getpgid, getpgrp};
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{self, Command, ExitCode, ExitStatus};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

const PASSED_ON: [Signal; 6] =
    [Signal::SIGINT, Signal::SIGQUIT, Signal::SIGTERM, Signal::SIGHUP, Signal::SIGUSR1, Signal::SIGUSR2];

/// Long enough to take a signal that is pending.
const MOMENT: Duration = Duration::from_micros(200);

/// How we need these to be. With SIGCHLD ignored, exit statuses would be lost.
const OURS: [(Signal, SigHandler); 2] =
    [(Signal::SIGPIPE, SigHandler::SigIgn), (Signal::SIGCHLD, SigHandler::SigDfl)];
static CALLER_IGNORES: [AtomicBool; 2] = [const { AtomicBool::new(false) }; 2];

/// Before `main`, Rust ignores SIGPIPE and opens any standard stream that is closed, and forgets how they were.
#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = {
    extern "C" fn prepare() {
        // These close again at `exec`.
        while let Some(stream) =
            File::options().read(true).write(true).open("/dev/null").ok().filter(|file| file.as_raw_fd() <= 2)
        {
            std::mem::forget(stream);
        }
        for ((signal, action), was_ignored) in OURS.into_iter().zip(&CALLER_IGNORES) {
            // SAFETY: no handler is installed.
            let old = unsafe { signal::signal(signal, action) };
            was_ignored.store(matches!(old, Ok(SigHandler::SigIgn)), Relaxed);
        }
    }
    prepare
};

pub struct Child {
    process: process::Child,
    witness: Witness,
    earlier_cpu_ns: u64,
    /// One of `endings` has come.
    pub is_interrupted: bool,
}

/// All that the command needs is running, so it will be the next child of this process.
pub struct Prepared(Command, Witness);

impl Prepared {
    pub fn spawn(self) -> io::Result<Child> {
        let Self(mut command, witness) = self;
        Ok(Child {
            earlier_cpu_ns: children_cpu_ns(),
            witness,
            process: command.spawn()?,
            is_interrupted: false,
        })
    }
}

/// The signals that `Child::wait` takes.
pub fn awaited() -> SigSet {
    PASSED_ON.into_iter().chain([Signal::SIGCHLD]).collect()
}

/// The signals that ask for a recording to end.
pub fn endings() -> SigSet {
    [Signal::SIGINT, Signal::SIGTERM, Signal::SIGHUP].into_iter().collect()
}

/// Takes one of those, if it is pending. They must be blocked.
pub fn take_ending() -> bool {
    let has_come = take_signal(endings(), Some(Duration::ZERO)).is_some();
    if has_come {
        // `timeout` sends one to us and one to the group.
        take_signal(endings(), Some(PATIENCE));
    }
    has_come
}

/// Says why, and gives the status that a shell would.
pub fn cannot_run(program: &OsStr, error: &io::Error) -> ExitCode {
    say(format_args!("cannot run {}: {error}", program.display()));
    ExitCode::from(if error.kind() == ErrorKind::NotFound { 127 } else { 126 })
}

fn children_cpu_ns() -> u64 {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN);
    usage.map_or(0, |usage| (usage.user_time() + usage.system_time()).num_nanoseconds() as u64)
}

impl Child {
    pub fn spawn(command: Command) -> io::Result<Self> {
        Self::prepare(command)?.spawn()
    }

    /// From now on, no signal that is meant for the command ends this process.
    pub fn prepare(mut command: Command) -> io::Result<Prepared> {
        let mask = awaited().thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
        let witness = Witness::start(awaited())?;
        // SAFETY: the closure installs no handler, and makes only async-signal-safe calls.
        unsafe {
            command.pre_exec(move || {
                for ((signal, _), was_ignored) in OURS.into_iter().zip(&CALLER_IGNORES) {
                    if was_ignored.load(Relaxed) {
                        signal::signal(signal, SigHandler::SigIgn)?;
                    }
                }
                Ok(mask.thread_set_mask()?)
            });
        }
        Ok(Prepared(command, witness))
    }

    pub fn id(&self) -> u32 {
        self.process.id()
    }

    /// None if the deadline comes first.
    pub fn wait(&mut self, deadline: Option<Instant>) -> io::Result<Option<ExitStatus>> {
        loop {
            let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            let status = self.process.try_wait()?;
            if status.is_some() || left.is_some_and(|left| left.is_zero()) {
                return Ok(status);
            }
            if let Some((signal, sender)) =
                take_signal(awaited(), left).filter(|&(signal, _)| signal != Signal::SIGCHLD)
            {
                self.is_interrupted |= endings().contains(signal);
                self.pass_on(signal, Pid::from_raw(sender));
            }
        }
    }

    /// Passes on a signal that is pending, too.
    pub fn has_ended(&mut self) -> io::Result<bool> {
        Ok(self.wait(Some(Instant::now() + MOMENT))?.is_some())
    }

    pub fn has_failed(&mut self) -> bool {
        matches!(self.process.try_wait(), Ok(Some(status)) if !status.success())
    }

    /// Whether one of `endings` has come since the last call. A command that still runs gets it too.
    pub fn take_interruption(&mut self) -> bool {
        let has_ended = self.has_ended().unwrap_or(true);
        std::mem::take(&mut self.is_interrupted) || has_ended && take_ending()
    }

    /// The signal that ended the command must not cut the saving short too.
    pub fn forget_interruptions(&mut self) {
        while self.take_interruption() {}
    }

    /// Lets the command run to its end, whether or not its recording was saved. `notice` is given if it runs on.
    pub fn outlast(mut self, saved: anyhow::Result<()>, notice: &str) -> io::Result<ExitCode> {
        match &saved {
            Err(error) => say(format_args!("{error:#}")),
            Ok(()) if !self.has_ended()? => say(notice),
            Ok(()) => {}
        }
        Ok(match self.wait(None)? {
            Some(status) if saved.is_ok() || !status.success() => end_like(status),
            _ => ExitCode::FAILURE,
        })
    }

    /// Unless the command has had the signal already, or sent it.
    fn pass_on(&mut self, signal: Signal, sender: Pid) {
        let (child, was_for_group) = (Pid::from_raw(self.id() as i32), self.witness.has_had(signal));
        if was_for_group {
            // `timeout` sends one to us and one to the group.
            take_signal(signal.into(), Some(Duration::ZERO));
        }
        let _ = match getpgid(Some(child)) {
            _ if sender == child => Ok(()),
            Ok(group) if was_for_group && group == getpgrp() => Ok(()),
            // Without us it would have led the group that was signalled.
            Ok(group) if was_for_group && group == child => signal::killpg(group, signal),
            _ => signal::kill(child, signal),
        };
    }

    /// Of the command, once it has ended, and of the descendants that were waited for.
    pub fn cpu_ns(&self) -> u64 {
        children_cpu_ns() - self.earlier_cpu_ns
    }
}

/// Ends as the command did. A shell stops a loop only if its child was killed by Ctrl-C.
pub fn end_like(status: ExitStatus) -> ExitCode {
    let Some(number) = status.signal() else { return ExitCode::from(status.code().unwrap_or(1) as u8) };
    // The command has left its own core dump, and ours could replace it.
    let _ = setrlimit(Resource::RLIMIT_CORE, 0, 0);
    // SAFETY: the default action runs no code, and the set is initialised before use.
    unsafe {
        libc::prctl(libc::PR_SET_DUMPABLE, 0);
        libc::signal(number, libc::SIG_DFL);
        let mut set: libc::sigset_t = std::mem::zeroed();
        libc::sigaddset(&mut set, number);
        libc::pthread_sigmask(libc::SIG_UNBLOCK, &set, std::ptr::null_mut());
        libc::raise(number);
    }
    ExitCode::from(128 + number as u8)
}
