//! The life of a profile: start, flush, stop, fork and exec.
//!
//! `start` and `prepare` allocate. The rest is async-signal-safe, because hosts exit, fork and exec from
//! their handlers. Unlike the sampler, it may wait for other threads.

pub mod code_ranges;
pub mod control;
pub mod disk;
pub mod exec;
mod failure;
mod fork;
pub mod guests;
pub mod host_handlers;
pub mod jvm;
pub mod labels;
pub mod other_copy;
pub mod prepare;
pub mod quiet;
pub mod service;
mod snapshot;
mod state;
mod statistics;
pub mod stderr;
pub mod taps;
pub mod thread_life;
mod trial;
mod watcher;
mod windows;
mod writer;

pub use failure::Failure;
pub use fork::keep_gates;
pub use prepare::{Host, connect_loader, prepare};
pub use snapshot::snapshot;
pub use statistics::Statistics;
pub use watcher::exists as has_watcher;

use crate::error::Error;
use crate::event;
use crate::options::{FileName, Options};
use crate::sampler::output::Naming;
use crate::sampler::run::{Engine, FilterFunction, Lease, Measure};
use control::Plan;

/// What a front end adds to the user's options.
#[derive(Clone, Copy)]
pub struct Manner {
    pub naming: Naming,
    /// Print gperftools' closing line.
    pub announces: bool,
    pub filter: Option<(FilterFunction, usize)>,
    /// From `sigprof record`, which takes the file away when its command ends.
    pub lease: Option<Lease>,
    /// Of the file's disk, if that is known already.
    pub may_hang: Option<bool>,
}

impl Manner {
    pub const PLAIN: Self =
        Self { naming: Naming::First, announces: false, filter: None, lease: None, may_hang: None };
}

/// Returns the profile's number.
pub fn start(options: &Options, manner: Manner) -> Result<u32, Error> {
    let ((mut settings, metric), pattern) = (event::settings(options)?, options.pattern()?);
    let schedule = options.checked_schedule()?;
    let naming = if options.file == Some(FileName::Memory) { Naming::Memory } else { manner.naming };
    let manner = Manner { naming, ..manner };
    settings.filter = manner.filter;
    // A filter must run in the thread that it is about.
    if manner.filter.is_some() && settings.measure == Measure::Wall {
        settings.engine = Engine::Timer;
    }
    settings.lease = manner.lease;
    if other_copy::is_running() {
        return Err(Failure::AlreadyRunning.into_error(&pattern.bytes));
    }
    let host = prepare()?;
    if settings.counting.has_kernel_frames() {
        prepare::add_kernel();
    }
    let awaits_jvm = jvm::join_now();
    let (metric, prefix_length) = (&metric, pattern.prefix_length);
    let may_hang =
        naming != Naming::Memory && manner.may_hang.unwrap_or_else(|| disk::may_hang(&pattern.bytes));
    let plan = Plan {
        settings,
        metric,
        pattern: &[&pattern.bytes],
        prefix_length,
        manner,
        host,
        may_hang,
        schedule,
    };
    let number = control::begin(&plan, true).map_err(|failure| match failure {
        Failure::Event(cause) => event::explain(cause.0, &settings.counting, metric),
        _ => failure.into_error(&pattern.bytes),
    })?;
    thread_life::remember_caller();
    if awaits_jvm {
        jvm::join_later();
    }
    Ok(number)
}

/// It does not allocate.
pub fn at_exit() {
    control::stop_and_warn();
    guests::flush_all();
}

/// Runs one of `control`'s functions, and gives its failure a message.
pub fn explained<T>(result: Result<T, Failure>) -> Result<T, Error> {
    result.map_err(|failure| failure.into_error(control::file_name(false).as_bytes()))
}
