//! The text of a callgrind file.

use super::graph::{Cost, Graph};
use crate::formats::one_line;
use crate::profile::{Metric, Profile};
use anyhow::Result;
use foldhash::HashSet;
use foldhash::fast::RandomState;
use indexmap::IndexSet;
use std::fmt::{self, Display};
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
    let events = if profile.has_one_event() { vec![profile.types.default] } else { profile.types.measures() };
    let totals = spaced(events.iter().map(|&event| profile.samples.totals().get(event).unwrap_or(&0)));
    write_header(profile, &events, &totals, out)?;
    let Graph { files, functions, mappings, costs } = Graph::of(profile, &events);
    let mut costs: Vec<_> = costs.into_iter().collect();
    costs.sort_unstable_by_key(|(key, _)| *key);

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
        for &((caller, callee), Cost { samples, ref values }) in costs {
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
            writeln!(out, "{} {}", caller.line, spaced(values.iter()))?;
        }
    }
    Ok(writeln!(out, "\ntotals: {totals}")?)
}

fn spaced(items: impl Iterator<Item = impl Display> + Clone) -> impl Display {
    fmt::from_fn(move |out| {
        let mut items = items.clone().enumerate();
        items.try_for_each(|(index, item)| write!(out, "{}{item}", if index == 0 { "" } else { " " }))
    })
}

fn write_header(
    profile: &Profile,
    events: &[usize],
    totals: &dyn Display,
    out: &mut dyn Write,
) -> Result<()> {
    let metrics = events.iter().map(|&event| &profile.types.list[event]);
    writeln!(out, "# callgrind format\nversion: 1\ncreator: sigprof")?;
    if let Some(main) = profile.mappings.first() {
        writeln!(out, "cmd: {}", one_line(&main.path.to_string_lossy()))?;
    }
    writeln!(out, "desc: Unit: {}", spaced(metrics.clone().map(|metric| one_line(&metric.unit))))?;
    writeln!(out, "positions: line")?;
    let mut ids = Vec::new();
    for Metric { name, unit } in metrics {
        let id = event_id(name, &ids);
        writeln!(out, "event: {id} : {}", one_line(&format!("{name} ({unit})")))?;
        ids.push(id);
    }
    Ok(writeln!(out, "events: {}\nsummary: {totals}", ids.join(" "))?)
}

/// The format allows only letters and digits, and a letter first.
fn event_id(name: &str, taken: &[String]) -> String {
    let plain: String =
        name.chars().filter(char::is_ascii_alphanumeric).skip_while(char::is_ascii_digit).collect();
    let plain = if plain.is_empty() { "cost".into() } else { plain };
    let numbered = (2..).map(|number| format!("{plain}{number}"));
    [plain.clone()].into_iter().chain(numbered).find(|id| !taken.contains(id)).unwrap_or_default()
}
