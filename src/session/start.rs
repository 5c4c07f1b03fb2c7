//! From options to a running profile.

use super::failure::Failure;
use super::plan::{Plan, Settings, StartOptions};
use super::prepare::{self, prepare};
use super::{control, disk, other_copy, runtime, thread_life};
use crate::base::event::{Engine, Trigger};
use crate::error::Error;
use crate::options::{FileName, Options};
use crate::sampler::output::FileRole;

/// Returns the profile's number.
pub fn start(options: &Options, start_options: StartOptions) -> Result<u32, Error> {
    let (mut settings, pattern) = (Settings::of(options)?, options.pattern()?);
    let schedule = options.checked_schedule()?;
    let role = if options.file == Some(FileName::Memory) { FileRole::Memory } else { start_options.role };
    // A filter must run in the thread that it is about.
    for wall in
        settings.events.iter_mut().filter(|event| event.trigger.is_wall() && start_options.filter.is_some())
    {
        (wall.trigger, wall.engine) = (Trigger::WallTimer, Engine::Timer);
    }
    if other_copy::is_running() {
        return Err(Failure::AlreadyRunning.into_error(&pattern.bytes));
    }
    let host = prepare()?;
    if settings.events.iter().any(|event| event.counter.has_kernel_frames()) {
        prepare::add_kernel();
    }
    let has_runtime_to_await = runtime::join_now(settings.wants_python);
    let plan = Plan {
        settings: &settings,
        pattern: &[&pattern.bytes],
        prefix_length: pattern.prefix_length,
        start_options: StartOptions { role, ..start_options },
        host,
        may_hang: role != FileRole::Memory
            && start_options.may_hang.unwrap_or_else(|| disk::may_hang(&pattern.bytes)),
        schedule,
    };
    let number =
        control::begin(&plan, true).map_err(|failure| failure.of_start(&settings.events, &pattern.bytes))?;
    thread_life::remember_caller();
    if has_runtime_to_await {
        runtime::join_later();
    }
    Ok(number)
}
