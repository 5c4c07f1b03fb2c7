//! Where the trigger's function is in each process, as code comes and goes.

use super::breakpoints::MAX_BREAKPOINTS;
use crate::error::Quoted;
use crate::event::names::{Wanted, did_you_mean, nearest, spellings};
use crate::profile::Mapping;
use crate::symbols::entries::each_entry;
use foldhash::{HashMap, HashSet};
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// Of files whose matches are remembered.
const MAX_FILES: usize = 1024;

/// Of the functions that match, only those of the first kind that there is are watched.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    is_in_library: bool,
    is_hidden_in_library: bool,
    is_copy: bool,
}

#[derive(Clone)]
struct Function {
    rank: Rank,
    name: String,
}

#[derive(Clone, Default)]
struct Process {
    /// The first file that was mapped.
    program: Option<PathBuf>,
    /// By address.
    functions: BTreeMap<u64, Function>,
}

pub struct Trigger {
    name: String,
    /// By path and build id, and then by offset. They are ranked as if in a library.
    files: HashMap<(PathBuf, String), BTreeMap<u64, Function>>,
    processes: HashMap<u32, Process>,
    changed: HashSet<u32>,
    has_indirect: bool,
    best_found: Option<Rank>,
    /// The names of the most functions that matched in one process.
    rivals: Vec<String>,
}

impl Trigger {
    pub fn new(name: String) -> Self {
        let (files, processes, changed, rivals) = Default::default();
        Self { name, files, processes, changed, has_indirect: false, best_found: None, rivals }
    }

    pub fn quoted(&self) -> Quoted<'_> {
        Quoted(self.name.as_bytes())
    }

    /// `readable` opens its file, if it has one.
    pub fn map(&mut self, pid: u32, mapping: &Mapping, readable: Option<&Path>) {
        let functions = readable.map(|readable| self.functions_in(mapping, readable)).unwrap_or_default();
        let process = self.processes.entry(pid).or_default();
        let is_program = *process.program.get_or_insert_with(|| mapping.path.clone()) == mapping.path;
        let replaced = process.functions.extract_if(mapping.start..mapping.end, |_, _| true).count();
        if replaced + functions.len() != 0 {
            self.changed.insert(pid);
        }
        for (offset, mut function) in functions {
            function.rank.is_in_library &= !is_program;
            function.rank.is_hidden_in_library &= !is_program;
            let skipped =
                offset.checked_sub(mapping.file_offset).filter(|&bytes| bytes < mapping.end - mapping.start);
            process.functions.extend(skipped.map(|skipped| (mapping.start + skipped, function)));
        }
        self.best_found = process.functions.values().map(|it| it.rank).chain(self.best_found).min();
    }

    /// The loader has a `strlen` of its own, but whoever names that means libc's.
    fn is_meant(&self, rank: Rank) -> bool {
        !(self.has_indirect && rank.is_hidden_in_library)
    }

    pub fn was_found(&self) -> bool {
        self.best_found.is_some_and(|rank| self.is_meant(rank))
    }

    fn functions_in(&mut self, mapping: &Mapping, readable: &Path) -> BTreeMap<u64, Function> {
        let key = (mapping.path.clone(), mapping.build_id.clone());
        // Without a build id, the path may lead to another file by now.
        if let Some(functions) = self.files.get(&key).filter(|_| !mapping.build_id.is_empty()) {
            return functions.clone();
        }
        let (wanted, mut functions) = (Wanted::new(&self.name), BTreeMap::new());
        each_entry(readable, &mapping.build_id, |entry| match wanted.compare(entry.name) {
            Some(_) if entry.is_indirect => self.has_indirect = true,
            Some(found) => {
                let rank = Rank {
                    is_in_library: true,
                    is_hidden_in_library: entry.is_local,
                    is_copy: found.is_copy,
                };
                let known =
                    functions.entry(entry.file_offset).or_insert(Function { rank, name: found.fullest_name });
                known.rank = rank.min(known.rank);
            }
            None => {}
        });
        if self.files.len() >= MAX_FILES {
            self.files.clear();
        }
        self.files.insert(key, functions.clone());
        functions
    }

    pub fn fork(&mut self, parent: u32, child: u32) {
        let process = self.processes.get(&parent).cloned().unwrap_or_default();
        self.processes.insert(child, process);
    }

    /// At its `exec` or its end.
    pub fn forget(&mut self, pid: u32) {
        self.processes.remove(&pid);
        self.changed.insert(pid);
    }

    /// The processes whose breakpoints must be set again.
    pub fn take_changed(&mut self) -> HashSet<u32> {
        std::mem::take(&mut self.changed)
    }

    pub fn addresses(&mut self, pid: u32) -> Vec<u64> {
        let all = self.processes.get(&pid).into_iter().flat_map(|process| &process.functions);
        let best = all.clone().map(|(_, function)| function.rank).min().filter(|&rank| self.is_meant(rank));
        let chosen: Vec<_> = all.filter(|(_, function)| Some(function.rank) == best).collect();
        if chosen.len() > self.rivals.len() {
            self.rivals = chosen.iter().map(|(_, function)| function.name.clone()).collect();
        }
        chosen.into_iter().take(MAX_BREAKPOINTS).map(|(&address, _)| address).collect()
    }

    /// None if other code is there now.
    pub fn name_at(&self, pid: u32, address: u64) -> Option<&str> {
        Some(&self.processes.get(&pid)?.functions.get(&address)?.name)
    }

    /// If it stands for no function so far, or for several.
    pub fn doubt(&self) -> Option<String> {
        let (name, count) = (self.quoted(), self.rivals.len());
        if count > 1 {
            let watched =
                self.rivals.iter().take(MAX_BREAKPOINTS).map(|name| Quoted(name.as_bytes()).to_string());
            let watched = watched.collect::<Vec<_>>().join(", ");
            return Some(format!("{name} could be {count} functions, and these are watched: {watched}"));
        }
        (!self.was_found()).then(|| match self.has_indirect {
            true => {
                format!("{name} only chooses among variants for each CPU; name one of those, or a caller")
            }
            false => format!(
                "no function {name} has been loaded so far;{} a stripped or inlined function has no symbol",
                did_you_mean(nearest(&self.name, self.all_names().iter().map(String::as_str)))
            ),
        })
    }

    fn all_names(&self) -> BTreeSet<String> {
        let mut names = BTreeSet::new();
        for (path, build_id) in self.files.keys() {
            each_entry(path, build_id, |entry| _ = names.insert(spellings(entry.name).swap_remove(0)));
        }
        names
    }
}
