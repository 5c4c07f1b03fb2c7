//! Names generated code from this process's perf map or jitdump, as that was at the time of each sample.

use crate::base::jitdump::pid_in;
use crate::base::os::clock::Clock;
use crate::profile::jitdump::Dump;
use crate::profile::perf_map::history::{self, Listing, Question};
use crate::profile::perf_map::{Map, Origin, Stamp};
use crate::sampler::modules::maps_text::Entry;
use crate::sampler::runtime::jit::perf_map::inherited;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::rc::Rc;

/// A longer file gives no names.
const MAX_BYTES: u64 = 256 << 20;
/// Longer names are cut.
const MAX_NAME_BYTES: usize = 1024;

/// `asked` are a sample's stamp, or 0, and an address.
pub fn names(asked: &[(u64, u64)], entries: &[Entry], started_ns: u64) -> Vec<Option<Rc<str>>> {
    let mut names = from_dump(asked, entries).unwrap_or_else(|| vec![None; asked.len()]);
    from_map(asked, started_ns).into_iter().flatten().for_each(|(index, name)| names[index] = Some(name));
    names
}

fn from_dump(asked: &[(u64, u64)], entries: &[Entry]) -> Option<Vec<Option<Rc<str>>>> {
    let entry = entries.iter().rfind(|entry| pid_in(entry.path) == Some(std::process::id().into()))?;
    let path = OsStr::from_bytes(entry.path).as_ref();
    let names = Dump { path, owner: None, saved_ns: u64::MAX, max_bytes: MAX_BYTES }.names(asked).ok()?;
    Some(names.into_iter().map(|name| Some(name?.function)).collect())
}

/// Returns the names that it finds, by their index in `asked`.
fn from_map(asked: &[(u64, u64)], started_ns: u64) -> Option<Vec<(usize, Rc<str>)>> {
    let time_ns = started_ns..Clock::REALTIME.now_ns();
    let origin = Origin { pid: std::process::id().into(), inherited: Stamp::new(inherited()), time_ns };
    let map = Map::open(&origin, None, MAX_BYTES).ok()??;
    let trust = map.trust(&origin, asked.iter().map(|&(stamp, _)| Stamp::new(stamp))).ok()?;
    let question = |(index, &(stamp, address))| {
        Some((index, Question { length: *trust.lengths.get(&Stamp::new(stamp))?, address }))
    };
    let (indices, questions): (Vec<usize>, Vec<_>) = asked.iter().enumerate().filter_map(question).unzip();
    let cut = |mut listing: Listing| {
        listing.name.truncate(listing.name.floor_char_boundary(MAX_NAME_BYTES));
        listing
    };
    let names = history::answer(&questions, map.lines(trust.bytes).ok()?.map(|line| line.map(cut))).ok()?;
    Some(indices.into_iter().zip(names).filter_map(|(index, name)| Some((index, name?))).collect())
}
