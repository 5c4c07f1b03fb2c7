//! The heap or the locks as a profile, with the sample types that Go has for them.

use super::builder::{Builder, program_name};
use crate::base::hooks::Kind;
use crate::endpoint::sums::Sums;
use crate::profile::{Metric, Profile, SampleTypes};
use crate::sampler::hooks;
use crate::sampler::output::{ThreadTag, with_tag};
use crate::sampler::scratch::TRACE_WORDS;
use std::time::UNIX_EPOCH;

pub fn symbolized(sums: &Sums) -> Profile {
    let (pairs, period_type, period) = match sums.view.kind {
        Kind::Allocation => (
            &Kind::Allocation.pairs()[..2],
            Metric::new("space", "bytes"),
            hooks::running().heap.unwrap_or(0),
        ),
        Kind::Wait | Kind::Release => (Kind::Wait.pairs(), Metric::new("contentions", "count"), 1),
    };
    let list =
        pairs.iter().flat_map(|pair| [Metric::new(pair.count, "count"), Metric::new(pair.amount, pair.unit)]);
    let header = Profile {
        types: SampleTypes { list: list.collect(), default: sums.view.default, period_type, period },
        started_ns: sums.started.duration_since(UNIX_EPOCH).map_or(0, |time| time.as_nanos() as u64),
        duration_ns: sums.began.map_or(0, |began| began.elapsed().as_nanos() as u64),
        ..Profile::default()
    };
    let (mut builder, mut words) = (Builder::new(header, program_name()), vec![0; TRACE_WORDS]);
    for (id, gains) in sums.gains() {
        if let Some((depth, labels)) = id.copy_frames(&mut words)
            && let Some(trace) =
                with_tag(&mut words, depth, ThreadTag { tid: 0, column: 0, state: None, labels }, [0; 2])
        {
            builder.add(trace, gains.map(|gain| [gain.samples, gain.value])[..pairs.len()].as_flattened());
        }
    }
    builder.finish()
}
