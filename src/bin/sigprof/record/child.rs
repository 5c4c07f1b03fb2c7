//! Runs the command as if its caller had: with the same signal state, the same signals and the same ending.

use nix::sys::resource::{Resource, UsageWho, getrusage, setrlimit};
use nix::sys::signal::{self, SigHandler, SigSet, SigmaskHow, Signal};
use nix::sys::time::{TimeSpec, TimeValLike};
use std::io;
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::{self, Command, ExitCode, ExitStatus};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Instant;

const PASSED_ON: [Signal; 6] =
    [Signal::SIGINT, Signal::SIGQUIT, Signal::SIGTERM, Signal::SIGHUP, Signal::SIGUSR1, Signal::SIGUSR2];

static CALLER_IGNORES_SIGPIPE: AtomicBool = AtomicBool::new(false);

/// Rust ignores SIGPIPE before `main`, and forgets how it was.
#[used]
#[unsafe(link_section = ".init_array")]
static BEFORE_MAIN: extern "C" fn() = {
    extern "C" fn note_sigpipe() {
        // SAFETY: no handler is installed, and Rust is about to do the same.
        let old = unsafe { signal::signal(Signal::SIGPIPE, SigHandler::SigIgn) };
        CALLER_IGNORES_SIGPIPE.store(matches!(old, Ok(SigHandler::SigIgn)), Relaxed);
    }
    note_sigpipe
};

pub struct Child {
    process: process::Child,
    earlier_cpu_ns: u64,
}

fn awaited() -> SigSet {
    PASSED_ON.into_iter().chain([Signal::SIGCHLD]).collect()
}

fn children_cpu_ns() -> u64 {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN);
    usage.map_or(0, |usage| (usage.user_time() + usage.system_time()).num_nanoseconds() as u64)
}

impl Child {
    /// From now on, no signal that is meant for the command ends this process.
    pub fn spawn(mut command: Command) -> io::Result<Self> {
        let mask = awaited().thread_swap_mask(SigmaskHow::SIG_BLOCK)?;
        // SAFETY: neither installs a handler, and the closure makes only async-signal-safe calls.
        unsafe {
            // If it stayed ignored, the exit status would be lost.
            let on_child = signal::signal(Signal::SIGCHLD, SigHandler::SigDfl)?;
            command.pre_exec(move || {
                signal::signal(Signal::SIGCHLD, on_child)?;
                if CALLER_IGNORES_SIGPIPE.load(Relaxed) {
                    signal::signal(Signal::SIGPIPE, SigHandler::SigIgn)?;
                }
                Ok(mask.thread_set_mask()?)
            });
        }
        Ok(Self { earlier_cpu_ns: children_cpu_ns(), process: command.spawn()? })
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
            let timeout = left.map(TimeSpec::from);
            // SAFETY: `siginfo_t` is plain integers, and the process is our child, not yet waited for.
            unsafe {
                let mut info: libc::siginfo_t = std::mem::zeroed();
                let timeout = timeout.as_ref().map_or(std::ptr::null(), |timeout| timeout.as_ref());
                let number = libc::sigtimedwait(awaited().as_ref(), &mut info, timeout);
                // The terminal signals the whole group, and so does a command that signals us.
                let is_for_us_alone = info.si_code != libc::SI_KERNEL && info.si_pid() != self.id() as i32;
                if number > 0 && number != libc::SIGCHLD && is_for_us_alone {
                    libc::kill(self.id() as i32, number);
                }
            }
        }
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
