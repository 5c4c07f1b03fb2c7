//! Notices that the host's threads have all ended. Ours would keep the process alive.

use super::listener::adopt;
use crate::base::os::process;
use crate::base::text::parse_number;
use crate::error::Error;
use crate::session;
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::fs::FileExt;
use std::time::{Duration, Instant};

/// The keeper, the server and the worker.
const OWN_THREADS: usize = 3;
const PAUSE: Duration = Duration::from_secs(1);
const PAUSE_WITHOUT_MAIN: Duration = Duration::from_millis(200);
const THREADS_FIELD: usize = 20;

pub struct LastThreadMonitor {
    /// It stays within reach after a `chroot`.
    stat: File,
    pub due: Instant,
}

fn no_proc(error: io::Error) -> Error {
    let message = format!("cannot open /proc/self/stat: {error}; the endpoint needs /proc mounted");
    Error::new(error.raw_os_error().unwrap_or(libc::ENOENT), message)
}

pub fn open_proc() -> Result<OwnedFd, Error> {
    // SAFETY: the path is a C string.
    unsafe { adopt(libc::open(c"/proc".as_ptr(), libc::O_PATH)) }.map_err(no_proc)
}

impl LastThreadMonitor {
    pub fn new(proc: &OwnedFd) -> Result<Self, Error> {
        // SAFETY: the path is a C string.
        let stat = unsafe { adopt(libc::openat(proc.as_raw_fd(), c"self/stat".as_ptr(), libc::O_RDONLY)) };
        Ok(Self { stat: stat.map_err(no_proc)?.into(), due: Instant::now() + PAUSE })
    }

    pub fn is_host_gone(&mut self, now: Instant) -> bool {
        if now < self.due {
            return false;
        }
        let had_wall_sampler = session::has_wall_sampler();
        let threads = self.threads_if_main_has_ended();
        self.due = now + if threads.is_some() { PAUSE_WITHOUT_MAIN } else { PAUSE };
        // The main thread is counted to the end.
        let idle = 1 + OWN_THREADS + usize::from(had_wall_sampler && session::has_wall_sampler());
        threads.is_some_and(|threads| threads <= idle)
    }

    fn threads_if_main_has_ended(&self) -> Option<usize> {
        let mut text = [0; 1024];
        let length = self.stat.read_at(&mut text, 0).ok()?;
        let threads = process::stat_field(&text[..length], THREADS_FIELD)
            .filter(|_| process::is_zombie(&text[..length]));
        parse_number::<10>(threads?).map(|threads| threads as usize)
    }
}
