//! What a user can ask for, and the limits on it.

mod file_name;
mod parse;
#[cfg(test)]
mod tests;

pub use file_name::{FileName, Pattern, program_name};

use crate::error::Error;
use crate::sampler::os::clock::NANOS_PER_SECOND;
use crate::sampler::run::{Engine, MAX_DEPTH, Settings};

/// Delivering a signal can take 15 microseconds, so any more would starve the host.
pub const MAX_FREQUENCY: u64 = 20_000;
const MAX_PERIOD_NS: u64 = 3600 * NANOS_PER_SECOND;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    pub file: FileName,
    pub period_ns: u64,
    pub engine: Engine,
    pub depth: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            file: FileName::Template(b"%e-%p.prof".into()),
            period_ns: NANOS_PER_SECOND / 100,
            engine: Engine::Auto,
            depth: 1024,
        }
    }
}

/// A frequency of 0 gives a period that [`Options::settings`] refuses.
pub fn period_of(frequency: f64) -> u64 {
    (NANOS_PER_SECOND as f64 / frequency) as u64
}

impl Options {
    pub fn settings(&self) -> Result<Settings, Error> {
        if !(NANOS_PER_SECOND / MAX_FREQUENCY..=MAX_PERIOD_NS).contains(&self.period_ns) {
            return Err(Error::invalid(format!(
                "the sampling rate is out of range; give a freq from 1 to {MAX_FREQUENCY}, or an interval from 50us to 3600s"
            )));
        }
        if !(1..=MAX_DEPTH).contains(&self.depth) {
            return Err(Error::invalid(format!(
                "depth {} is out of range; give 1 to {MAX_DEPTH} frames",
                self.depth
            )));
        }
        // The file states its period in microseconds.
        let period_ns = (self.period_ns + 500) / 1000 * 1000;
        Ok(Settings {
            period_ns,
            depth: self.depth,
            engine: self.engine,
            format: self.file.format(),
            filter: None,
            deadline_ns: None,
        })
    }
}
