//! A recording as a reply, with every frame named: whoever asked does not have the binaries.
//!
//! It runs on a service thread, and keeps nothing from one request to the next.

// Each imports only from those above it.
mod contain;
mod demangler;
mod files;
mod generated;
mod kernel;
mod native;

mod labels;
mod symbolize;

mod builder;

#[cfg(test)]
mod tests;

use crate::base::crc;
use crate::profile::{Metric, Profile, SampleTypes, flame, pprof};
use crate::sampler::run::Engine;
use crate::sampler::totals::TOTALS;
use crate::session::taps::Recording;
use builder::Builder;

pub use files::remember_debug_folders;

const GZIP_HEAD: [u8; 10] = [0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 3];
/// A low level, because the host pays for it.
const GZIP_LEVEL: u8 = 2;

/// profile.proto, in gzip.
pub fn proto(recording: &Recording) -> Vec<u8> {
    let mut bytes = Vec::new();
    pprof::write(&symbolized(recording), &mut bytes).expect("writing to memory cannot fail");
    let packed = miniz_oxide::deflate::compress_to_vec(&bytes, GZIP_LEVEL);
    [&GZIP_HEAD[..], &packed, &crc::checksum(&bytes).to_le_bytes(), &(bytes.len() as u32).to_le_bytes()]
        .concat()
}

/// A page that needs nothing else. It shows the default sample type.
pub fn flame_graph(recording: &Recording) -> String {
    flame::page(&[&symbolized(recording)])
}

fn symbolized(recording: &Recording) -> Profile {
    let shape = recording.shape;
    let timer = if shape.engine == Engine::Thread { "engine=thread" } else { "engine=timer" };
    let engines = [(TOTALS.perf_starts.get(), "engine=perf"), (TOTALS.timer_starts.get(), timer)];
    let header = Profile {
        types: SampleTypes::of_event(Metric::new(&recording.metric, shape.unit.name()), shape.sample_value),
        started_ns: recording.started_ns,
        duration_ns: recording.duration_ns,
        comments: engines.into_iter().filter(|&(starts, _)| starts != 0).map(|(_, it)| it.into()).collect(),
        ..Profile::default()
    };
    let mut builder = Builder::new(header, crate::session::prepare().map_or(&[], |host| host.program_name));
    for (trace, weight) in &recording.traces {
        builder.add(trace, &[weight.samples, weight.value]);
    }
    let lost = shape.weight_of(recording.lost_samples);
    builder.add_lost(&[lost.samples, lost.value]);
    builder.finish()
}
