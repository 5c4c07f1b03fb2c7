//! The text of a callgrind file.

use super::graph::{Cost, Graph};
use crate::formats::one_line;
use crate::profile::{Metric, Profile};
use anyhow::Result;
use foldhash::HashSet;
use foldhash::fast::RandomState;
use indexmap::IndexSet;

use std::io::Write;

/// A name is spelled once, after its number. That also keeps a name like `(2)` from being taken for a number.
#[derive(Default)]
struct Spelled(HashSet<usize>);

impl Spelled {
    fn refer(&mut self, index: usize, name: &str) -> String {
        if self.0.insert(index) { format!("({}) {name}", index + 1) } else { format!("({})", index + 1) }
    }
}

pub fn write(profile: &Profile, out: &mut dyn Write) -> Result<()> {
    write_header(profile, out)?;
    let Graph { files, functions, mappings, costs } = Graph::of(profile);
    let mut costs: Vec<_> = costs.into_iter().collect();
    costs.sort_unstable_by_key(|&(key, _)| key);

    let mut paths = IndexSet::<String, RandomState>::from_iter(["???".into()]);
    let path_ids: Vec<usize> = profile
        .mappings
        .iter()
        .map(|mapping| paths.insert_full(one_line(&mapping.path.to_string_lossy())).0)
        .collect();
    let object_of =
        |function: u32| mappings[function as usize].map_or(0, |mapping| path_ids[mapping as usize]);
    let [mut objects, mut sources, mut names] = <[Spelled; 3]>::default();
    for costs in costs.chunk_by(|(a, _), (b, _)| a.0.function == b.0.function) {
        let function = costs[0].0.0.function;
        let (object, (file, name)) = (object_of(function), &functions[function as usize]);
        writeln!(out, "\nob={}", objects.refer(object, &paths[object]))?;
        writeln!(
            out,
            "fl={}\nfn={}",
            sources.refer(*file, &files[*file]),
            names.refer(function as usize, name)
        )?;
        for &((place, callee), Cost { samples, value }) in costs {
            if let Some(callee) = callee {
                let (callee_object, (callee_file, name)) = (object_of(callee), &functions[callee as usize]);
                if callee_object != object {
                    writeln!(out, "cob={}", objects.refer(callee_object, &paths[callee_object]))?;
                }
                if callee_file != file {
                    writeln!(out, "cfi={}", sources.refer(*callee_file, &files[*callee_file]))?;
                }
                // Sampling counts no calls. With 0 here, the cost would be taken for the caller's own.
                writeln!(out, "cfn={}\ncalls={} 0", names.refer(callee as usize, name), samples.max(1))?;
            }
            writeln!(out, "{} {value}", place.line)?;
        }
    }
    Ok(writeln!(out, "\ntotals: {}", profile.samples.total_value())?)
}

fn write_header(profile: &Profile, out: &mut dyn Write) -> Result<()> {
    let Metric { name, unit } = &profile.metric;
    let event: String =
        name.chars().filter(char::is_ascii_alphanumeric).skip_while(char::is_ascii_digit).collect();
    let event = if event.is_empty() { "cost" } else { &event };
    writeln!(out, "# callgrind format\nversion: 1\ncreator: sigprof")?;
    if let Some(main) = profile.mappings.first() {
        writeln!(out, "cmd: {}", one_line(&main.path.to_string_lossy()))?;
    }
    writeln!(out, "desc: Unit: {}", one_line(unit))?;
    writeln!(out, "positions: line\nevent: {event} : {}", one_line(&format!("{name} ({unit})")))?;
    Ok(writeln!(out, "events: {event}\nsummary: {}", profile.samples.total_value())?)
}
