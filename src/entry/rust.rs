//! The Rust API.

use super::program::{self, Started};
use crate::base::event::Engine;
use crate::error::Error;
use crate::options::{FileName, Interval, MAX_HEAP_INTERVAL, Options};
use crate::sampler::threads::uncounted;
use crate::session::{self, Statistics, control, explained};
use std::mem::ManuallyDrop;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::str::FromStr;
use std::time::Duration;

/// The options of a profile. It also parses from a string like `"file=cpu.prof,freq=1000"`.
#[derive(Clone, Debug, Default)]
#[must_use = "nothing is profiled until `start` is called"]
pub struct Builder(Options);

impl Builder {
    /// Where to write. `%p` is the process id, `%e` the program's name and `%t` the time. The default is `%e-%p.prof`.
    pub fn file(self, name: impl AsRef<Path>) -> Self {
        Self(Options { file: Some(FileName::of_users(name.as_ref().as_os_str().as_bytes())), ..self.0 })
    }

    /// What to measure: `cpu`, which is the default, `wall`, or any event that `sigprof events` lists.
    /// `cpu+page-faults` measures both.
    pub fn event(self, name: &str) -> Self {
        Self(Options { event: name.into(), ..self.0 })
    }

    /// Samples for each second of CPU or wall time. The default is 100.
    pub fn frequency(self, hertz: u32) -> Self {
        Self(Options { interval: Some(Interval::of_frequency(hertz.into())), ..self.0 })
    }

    /// The time between samples: another way to set the frequency.
    pub fn interval(self, period: Duration) -> Self {
        let period_ns = period.as_nanos().try_into().unwrap_or(u64::MAX);
        Self(Options { interval: Some(Interval::Nanoseconds(period_ns)), ..self.0 })
    }

    /// What raises the sampling signal.
    pub fn engine(self, engine: Engine) -> Self {
        Self(Options { engine, ..self.0 })
    }

    /// How many frames of a stack are kept. The default is 1,024.
    pub fn depth(self, depth: usize) -> Self {
        Self(Options { depth, ..self.0 })
    }

    /// Also samples the heap, on average once in this many bytes. 1 takes every allocation, and `heap=on` is 512 KB.
    pub fn heap(self, interval: u64) -> Self {
        Self(Options { heap: Some(interval.clamp(1, MAX_HEAP_INTERVAL)), ..self.0 })
    }

    /// Also measures waits for locks.
    pub fn locks(self) -> Self {
        Self(Options { has_locks: true, ..self.0 })
    }

    /// Starts profiling every thread. A process has one profile at a time.
    pub fn start(self) -> Result<Profiler, Error> {
        uncounted(move || program::start(&{ self.0 }).map(|started| Profiler { started }))
    }
}

impl FromStr for Builder {
    type Err = Error;

    fn from_str(options: &str) -> Result<Self, Error> {
        Options::parse(options.as_bytes()).map(Self)
    }
}

/// A running profile. Dropping it stops the profile; [`stop`](Self::stop) also reports errors.
#[derive(Debug)]
#[must_use = "dropping it stops the profile"]
pub struct Profiler {
    /// Keeps it from touching a later profile, if C code has stopped this one.
    started: Started,
}

impl Profiler {
    /// The default options.
    pub fn builder() -> Builder {
        Builder::default()
    }

    /// Writes all samples so far, and goes on. The file is then a whole profile.
    pub fn flush(&self) -> Result<(), Error> {
        explained(control::flush(Some(self.started.profile)))
    }

    /// The profile so far, as its file has it. With the file `:memory:`, that is a gzip profile.proto.
    pub fn snapshot(&self) -> Result<Vec<u8>, Error> {
        uncounted(|| Ok(explained(session::snapshot(Some(self.started.profile)))?.bytes().into()))
    }

    /// Drops the samples of all threads until [`resume`](Self::resume). Pauses do not nest.
    pub fn pause(&self) -> Result<(), Error> {
        explained(control::set_paused(Some(self.started.profile), true))
    }

    /// Ends a pause, if there is one.
    pub fn resume(&self) -> Result<(), Error> {
        explained(control::set_paused(Some(self.started.profile), false))
    }

    /// The numbers so far.
    pub fn statistics(&self) -> Result<Statistics, Error> {
        explained(control::statistics())
    }

    /// Stops the profile, completes its file and returns the final numbers.
    pub fn stop(self) -> Result<Statistics, Error> {
        explained(program::stop(ManuallyDrop::new(self).started).and_then(|()| control::statistics()))
    }
}

impl Drop for Profiler {
    fn drop(&mut self) {
        let _ = program::stop(self.started);
    }
}
