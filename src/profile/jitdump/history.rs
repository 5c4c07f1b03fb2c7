//! Replays a dump, to find what an address was called in a certain period.

use super::records::{Record, Records, SourceLine};
use crate::profile::jit_file::refuse;
use std::collections::{BTreeMap, HashMap};
use std::io;
use std::ops::Range;
use std::rc::Rc;

/// Of pieces of code, and of the names that the sampled addresses have had.
const MAX_ENTRIES: usize = 1 << 22;
/// Some JITs list their code from another thread, when it is running already.
const MOST_LATE_NS: u64 = 1_000_000_000;
/// Of the names that an address had in one period, so many are shown.
const MOST_NAMES: usize = 3;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Name {
    pub function: Rc<str>,
    /// With the number of the line.
    pub source: Option<(Rc<str>, u32)>,
}

/// For each address, its names in the order of their times.
pub struct History(BTreeMap<u64, Vec<(u64, Name)>>);

impl History {
    pub fn of(addresses: impl Iterator<Item = u64>, mut records: Records) -> io::Result<Self> {
        let mut by_address: BTreeMap<u64, Vec<_>> = addresses.map(|address| (address, Vec::new())).collect();
        let (mut names, mut tables, mut entries) = (HashMap::new(), HashMap::new(), 0);
        while let Some((time_ns, record)) = records.read()? {
            if names.len() + tables.len() + entries > MAX_ENTRIES {
                return refuse("it lists too much code");
            }
            let (code, name, table) = match record {
                Record::Load { code, index, name } => {
                    names.insert(index, name.clone());
                    let table = tables.remove(&code.start);
                    (code, name, table)
                }
                Record::Move { code, index } => match names.get(&index) {
                    Some(name) => (code, name.clone(), None),
                    None => return refuse("it moves code that it has not listed"),
                },
                Record::Lines { start, table } => {
                    tables.insert(start, table);
                    continue;
                }
                Record::Other => continue,
            };
            let mut hits = by_address.range_mut(code.clone()).peekable();
            if hits.peek().is_some() {
                let function = records.name(&name)?;
                let lines = table.map_or(Ok(Vec::new()), |table| records.lines(&table, &code))?;
                for (&address, list) in hits {
                    list.push((
                        time_ns,
                        Name { function: function.clone(), source: source_of(address, &lines) },
                    ));
                    entries += 1;
                }
            }
        }
        by_address.values_mut().for_each(|list| list.sort_by_key(|&(time_ns, _)| time_ns));
        Ok(Self(by_address))
    }

    /// If the address had several names in that time, they are joined by `or`.
    pub fn name(&self, address: u64, period_ns: &Range<u64>) -> Option<Name> {
        let list = self.0.get(&address)?;
        let count_before = |end_ns: u64| list.partition_point(|&(time_ns, _)| time_ns < end_ns);
        let Some(last) = count_before(period_ns.end).checked_sub(1) else {
            return list
                .first()
                .filter(|(time_ns, _)| time_ns - period_ns.end < MOST_LATE_NS)
                .map(|it| it.1.clone());
        };
        // A JIT that gives all its records one time does not say which of them held.
        let start = count_before(list[count_before(period_ns.start).saturating_sub(1).min(last)].0);
        let (first, mut functions) = (&list[start].1, Vec::new());
        let mut source = first.source.clone();
        for (_, name) in &list[start..=last] {
            source = source.filter(|_| name == first);
            if !functions.contains(&&*name.function) {
                functions.push(if functions.len() < MOST_NAMES { &*name.function } else { "others" });
            }
            if functions.len() > MOST_NAMES {
                break;
            }
        }
        Some(Name { function: functions.join(" or ").into(), source })
    }
}

fn source_of(address: u64, lines: &[SourceLine]) -> Option<(Rc<str>, u32)> {
    let line = lines[..lines.partition_point(|line| line.address <= address)].last()?;
    (line.number != 0).then(|| (line.file.clone(), line.number))
}
