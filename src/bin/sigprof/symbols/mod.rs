//! From addresses to functions and lines.

// Each imports only from those above it.
pub mod elf;

mod tables;

mod sources;

mod dwarf;

mod functions;

mod module;
#[cfg(feature = "intel-pt")]
mod outline;

mod kernel;
mod wasm;

pub mod entries;
pub mod perf_map;

pub use kernel::running_kernel_build_id;
#[cfg(feature = "intel-pt")]
pub use outline::Outline;

pub use sources::{open_binary, vdso_build_id};
pub use tables::{VDSO, eh_frame};

use crate::profile::{Function, FunctionId, Line, Profile};
use crate::terminal::{Progress, warn};
use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};
use module::{Answer, Request, SampledAddress};
use sources::Sources;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::thread;

/// Each may hold a large file's debug information in memory.
const MAX_THREADS: usize = 4;
/// Well above what the DWARF reader allows itself.
const STACK_BYTES: usize = 8 << 20;

/// Fills the lines of the locations that have none. A file that is missing or has changed gives a warning.
pub fn add_names(profile: &mut Profile) {
    let requests = requests(profile);
    if requests.is_empty() {
        return;
    }
    let answers = answer_all(&requests);
    let locations: Vec<Vec<usize>> = requests
        .iter()
        .map(|request| request.addresses.iter().map(|sampled| sampled.location).collect())
        .collect();

    let mut warnings = IndexSet::<String>::new();
    let mut functions = IndexSet::<Function, RandomState>::default();
    let first_id = profile.functions.len();
    for (answer, locations) in answers.into_iter().zip(locations) {
        warnings.extend(answer.warnings);
        let id_of = |function| (first_id + functions.insert_full(function).0) as FunctionId;
        let ids: Vec<FunctionId> = answer.functions.into_iter().map(id_of).collect();
        for (location, lines) in locations.into_iter().zip(answer.lines) {
            let renumbered = |line: Line| Line { function: ids[line.function as usize], ..line };
            profile.locations[location].lines = lines.into_iter().map(renumbered).collect();
        }
    }
    profile.functions.extend(functions);
    warnings.iter().for_each(warn);
}

/// The locations that samples touch and that have no name, by file.
fn requests(profile: &Profile) -> Vec<Request<'_>> {
    if profile.locations.iter().all(|location| !location.lines.is_empty() || location.mapping.is_none()) {
        return Vec::new();
    }
    let mut is_touched = vec![false; profile.locations.len()];
    profile.samples.iter().flat_map(|sample| sample.stack).for_each(|&id| is_touched[id as usize] = true);

    let mut by_mapping: Vec<Vec<SampledAddress>> = profile.mappings.iter().map(|_| Vec::new()).collect();
    for (index, location) in profile.locations.iter().enumerate() {
        let Some(id) = location.mapping.filter(|_| is_touched[index] && location.lines.is_empty()) else {
            continue;
        };
        let mapping = &profile.mappings[id as usize];
        if (mapping.start..mapping.end).contains(&location.address) {
            let offset = location.address - mapping.start;
            by_mapping[id as usize].push(SampledAddress { location: index, mapping, offset });
        }
    }
    let mut by_file = IndexMap::<_, Vec<SampledAddress>, RandomState>::default();
    for (mapping, addresses) in profile.mappings.iter().zip(by_mapping) {
        if !addresses.is_empty() && (sources::is_file(&mapping.path) || mapping.path == *kernel::PATH) {
            by_file.entry((&*mapping.path, &*mapping.build_id)).or_default().extend(addresses);
        }
    }
    by_file.into_iter().map(|((path, build_id), addresses)| Request { path, build_id, addresses }).collect()
}

fn answer_all(requests: &[Request]) -> Vec<Answer> {
    let progress = Progress::start("reading symbols");
    let sources = Sources::from_environment(&progress);
    let next = AtomicUsize::new(0);
    let work = || {
        let mut answers = Vec::new();
        loop {
            let index = next.fetch_add(1, Relaxed);
            let Some(request) = requests.get(index) else { return answers };
            progress.set(format!("reading symbols {}/{}: {}", index + 1, requests.len(), request.name()));
            let is_kernel = request.path == kernel::PATH;
            let from_file = || wasm::answer(request).unwrap_or_else(|| request.answer(&sources));
            answers.push((index, if is_kernel { kernel::answer(request) } else { from_file() }));
        }
    };
    let threads = thread::available_parallelism().map_or(1, usize::from).min(MAX_THREADS).min(requests.len());
    let mut answers = thread::scope(|scope| {
        let others: Vec<_> = (1..threads)
            .filter_map(|_| thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work).ok())
            .collect();
        let mut answers = work();
        for other in others {
            answers.extend(other.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
        }
        answers
    });
    answers.sort_by_key(|&(index, _)| index);
    answers.into_iter().map(|(_, answer)| answer).collect()
}
