//! Names generated code from this process's perf map, as that was at the time of each sample.

use crate::base::os::clock::Clock;
use crate::profile::perf_map::history::{self, Listing, Question};
use crate::profile::perf_map::{Map, Origin, Stamp};
use crate::sampler::runtime::jit::perf_map::inherited;
use std::rc::Rc;

/// A longer map gives no names.
const MAX_BYTES: u64 = 256 << 20;
/// Longer names are cut.
const MAX_NAME_BYTES: usize = 1024;

/// `asked` are a sample's stamp, or 0, and an address. Returns the names that it finds, by their index there.
pub fn names(asked: &[(u64, u64)], started_ns: u64) -> Option<Vec<(usize, Rc<str>)>> {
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
