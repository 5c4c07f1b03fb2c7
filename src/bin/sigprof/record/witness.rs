//! Tells a signal to our whole process group, which the command has had too, from one to us alone.
//!
//! The signal itself does not say. So a second process stands in the group, and is asked whether it got one.

use nix::sys::prctl;
use nix::sys::signal::{SigSet, Signal};
use nix::sys::time::TimeSpec;
use std::ffi::CString;
use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitCode, Stdio};
use std::time::Duration;

/// It lacks the word sigprof, so that `pkill sigprof` does not look like a signal to the group.
pub const NAME: &str = "signal-witness";
/// The kernel signals a group's members one by one, and `timeout` signals its child just before its group.
pub const PATIENCE: Duration = Duration::from_millis(20);

pub struct Witness(Child);

impl Witness {
    /// `signals` are those that it can be asked about.
    pub fn start(signals: SigSet) -> io::Result<Self> {
        let mut command = Command::new("/proc/self/exe");
        command.arg0(NAME).env_remove("LD_PRELOAD").stdin(Stdio::piped()).stdout(Stdio::piped());
        // SAFETY: the call is async-signal-safe.
        unsafe { command.pre_exec(move || Ok(signals.thread_set_mask()?)) };
        command.spawn().map(Self)
    }

    /// Since it was last asked. A witness that has died says no.
    pub fn has_had(&mut self, signal: Signal) -> bool {
        let (Some(questions), Some(answers)) = (&mut self.0.stdin, &mut self.0.stdout) else { return false };
        let mut answer = [0];
        questions.write_all(&[signal as u8]).and_then(|()| answers.read_exact(&mut answer)).is_ok()
            && answer == [1]
    }
}

impl Drop for Witness {
    fn drop(&mut self) {
        let _ = self.0.kill().and_then(|()| self.0.wait());
    }
}

/// Takes one of these blocked signals. Returns it with its sender, or None if the time ran out.
pub fn take_signal(signals: SigSet, timeout: Option<Duration>) -> Option<(Signal, i32)> {
    let timeout = timeout.map(TimeSpec::from);
    let timeout = timeout.as_ref().map_or(std::ptr::null(), |timeout| timeout.as_ref());
    // SAFETY: `siginfo_t` is plain integers, and the timeout is null or alive.
    unsafe {
        let mut info: libc::siginfo_t = std::mem::zeroed();
        let signal = Signal::try_from(libc::sigtimedwait(signals.as_ref(), &mut info, timeout)).ok()?;
        Some((signal, info.si_pid()))
    }
}

/// The other process. It ends when the first does.
pub fn run() -> ExitCode {
    // `ps` and `top` would call it after /proc/self/exe.
    let _ = CString::new(NAME).map(|name| prctl::set_name(&name));
    let mut answers = io::stdout().lock();
    for number in io::stdin().lock().bytes().map_while(Result::ok) {
        let signal = Signal::try_from(i32::from(number)).ok();
        let has_had = signal.and_then(|signal| take_signal(signal.into(), Some(PATIENCE))).is_some();
        let _ = answers.write_all(&[has_had.into()]).and_then(|()| answers.flush());
    }
    ExitCode::SUCCESS
}
