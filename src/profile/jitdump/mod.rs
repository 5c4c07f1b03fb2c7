//! `jit-PID.dump`, in which a JIT logs its code with times and source lines.

mod history;
mod records;

pub use history::Name;

use super::jit_file::{self, EXIT_NS, Links, refuse};
use crate::base::jitdump::period_ns;
use history::History;
use records::Records;
use std::io;
use std::path::Path;

pub struct Dump<'a> {
    pub path: &'a Path,
    /// Who made the profile.
    pub owner: Option<u32>,
    /// When that was last saved, since 1970.
    pub saved_ns: u64,
    pub max_bytes: u64,
}

impl Dump<'_> {
    /// `asked` are a sample's stamp, or any other word if its time is not known, and an address.
    pub fn names(&self, asked: &[(u64, u64)]) -> io::Result<Vec<Option<Name>>> {
        let Some((file, status)) = jit_file::open(self.path, Links::Follow, self.owner, self.max_bytes)?
        else {
            return refuse("it is gone");
        };
        let records = Records::new(file, status.len())?;
        // A later process with the same id may have written it, and only times could show that.
        let is_late = jit_file::written_ns(&status)? > self.saved_ns.saturating_add(EXIT_NS);
        let period = |&(stamp, _): &(u64, u64)| {
            period_ns(stamp).filter(|_| records.has_monotonic_times).or((!is_late).then_some(0..u64::MAX))
        };
        let periods: Vec<_> = asked.iter().map(period).collect();
        if is_late && periods.iter().all(Option::is_none) {
            return refuse("it has been written since the profile was saved");
        }
        let history = History::of(asked.iter().map(|&(_, address)| address), records)?;
        Ok(asked.iter().zip(periods).map(|(&(_, address), period)| history.name(address, &period?)).collect())
    }
}
