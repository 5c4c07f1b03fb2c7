//! Demangles a file's symbols within a time limit.

use super::contain::contained;
use crate::base::os::clock::{Clock, NANOS_PER_SECOND};
use crate::profile::demangle;

/// In CPU time, for all of a module's. Past it, a symbol is shown as it is.
const MODULE_NS: u64 = 2 * NANOS_PER_SECOND;

pub struct Demangler {
    demangle: fn(&str) -> String,
    began_ns: u64,
}

impl Demangler {
    pub fn new(is_go: bool) -> Self {
        let demangle = if is_go { demangle::in_go_program } else { demangle::function_name };
        Self { demangle, began_ns: Clock::THREAD.now_ns() }
    }

    /// None if the time is up or the demangler panics. The caller then shows the mangled symbol.
    pub fn name(&self, symbol: &str) -> Option<String> {
        (Clock::THREAD.now_ns() - self.began_ns < MODULE_NS).then_some(())?;
        contained(|| (self.demangle)(symbol))
    }
}
