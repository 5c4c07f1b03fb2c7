//! Asks one process's perf map for names, and then its jitdump for the rest.

use crate::profile::jitdump::{Dump, Name};
use crate::profile::perf_map::history::{self, Question};
use crate::profile::perf_map::{Map, Origin, Stamp};
use crate::terminal::warn;
use std::io;
use std::path::{Path, PathBuf};

const MAX_BYTES: u64 = 4 << 30;

pub struct Sources {
    pub origin: Origin,
    pub dump: Option<PathBuf>,
    /// Who made the profile.
    pub owner: Option<u32>,
}

impl Sources {
    /// `asked` are a sample's stamp, or 0, and an address. A file that cannot be trusted gives a warning.
    pub fn names(&self, asked: &[(u64, u64)]) -> Vec<Option<Name>> {
        let mut names = vec![None; asked.len()];
        let complain = |path: &Path, error| warn(format_args!("no names from {}: {error:#}", path.display()));
        if !asked.is_empty() {
            self.ask_map(asked, &mut names).unwrap_or_else(|error| complain(&self.origin.path(), error));
        }
        if let Some(path) = self.dump.as_deref().filter(|_| names.contains(&None)) {
            let dump =
                Dump { path, owner: self.owner, saved_ns: self.origin.time_ns.end, max_bytes: MAX_BYTES };
            match dump.names(asked) {
                Ok(more) => {
                    names.iter_mut().zip(more).for_each(|(name, other)| *name = name.take().or(other))
                }
                // A file that we hold open is known to the user by its own name.
                Err(error) => complain(&path.read_link().unwrap_or_else(|_| path.into()), error),
            }
        }
        names
    }

    fn ask_map(&self, asked: &[(u64, u64)], names: &mut [Option<Name>]) -> io::Result<()> {
        let Some(map) = Map::open(&self.origin, self.owner, MAX_BYTES)? else { return Ok(()) };
        let trust = map.trust(&self.origin, asked.iter().map(|&(stamp, _)| Stamp::new(stamp)))?;
        if trust.is_partial {
            let path = self.origin.path();
            warn(format_args!("{} has been rewritten, so some samples get no names from it", path.display()));
        }
        let question = |(index, &(stamp, address))| {
            Some((index, Question { length: *trust.lengths.get(&Stamp::new(stamp))?, address }))
        };
        let (indices, questions): (Vec<usize>, Vec<_>) =
            asked.iter().enumerate().filter_map(question).unzip();
        for (index, function) in
            indices.into_iter().zip(history::answer(&questions, map.lines(trust.bytes)?)?)
        {
            names[index] = function.map(|function| Name { function, source: None });
        }
        Ok(())
    }
}
