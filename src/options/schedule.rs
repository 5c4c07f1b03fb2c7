//! When a profile is written: its delay, its duration and its windows.

use super::{FileName, Options};
use crate::error::Error;

pub const MAX_KEPT: usize = 100_000;
/// Times in names are whole seconds.
const LEAST_TIMED_WINDOW_NS: u64 = 1_000_000_000;
const LEAST_WINDOW_NS: u64 = 100_000_000;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Schedule {
    pub delay_ns: u64,
    pub duration_ns: Option<u64>,
    /// The length of a window.
    pub rotation_ns: Option<u64>,
    /// How many finished windows are kept.
    pub keep: Option<usize>,
}

impl Schedule {
    pub const NONE: Self = Self { delay_ns: 0, duration_ns: None, rotation_ns: None, keep: None };
}

impl Options {
    pub fn checked_schedule(&self) -> Result<Schedule, Error> {
        let (schedule, file) = (self.schedule, self.file_name());
        let problem = match schedule.rotation_ns {
            _ if schedule.duration_ns == Some(0) => "duration is 0; give a time such as 30s",
            None if schedule.keep.is_some() => "keep counts windows; add rotate, as in rotate=60s",
            None => return Ok(schedule),
            Some(_) if file == FileName::Memory => {
                "windows are files; give a name with %n or %t, or leave out rotate"
            }
            Some(..LEAST_WINDOW_NS) => "windows are too short; give rotate=100ms or more",
            Some(_) if file.has_field(b'n') => return Ok(schedule),
            Some(LEAST_TIMED_WINDOW_NS..) if file.has_field(b't') => return Ok(schedule),
            Some(_) if file.has_field(b't') => {
                "%t counts whole seconds; add %n to the name, or give rotate=1s or more"
            }
            Some(_) => "each window needs a name of its own; put %n or %t in the file's name",
        };
        Err(Error::invalid(problem))
    }
}
