//! The files that walks have met, and what has been learnt of their addresses.

use super::module::{Module, Step};
use crate::base::arch::Callee;
use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::{Equivalent, IndexMap};
use std::ffi::{OsStr, OsString};
use std::path::Path;

/// About 30 MB of rules. A cache that is full starts again.
const MAX_CACHED: usize = 1 << 17;
/// An input can name one file in many ways, and each has a copy of the tables.
const MAX_MODULES: usize = 1 << 14;

/// A mapping of a file's code.
#[derive(Clone, Copy)]
pub struct Code<'a> {
    /// Where the file can be opened, or `[vdso]`.
    pub path: &'a Path,
    /// In lower-case hex. If it is empty, any build is believed.
    pub build_id: &'a str,
    pub start: u64,
    pub file_offset: u64,
}

/// An address, as a module and an offset in its file.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct ModuleOffset {
    pub module: usize,
    pub offset: u64,
}

#[derive(Hash)]
struct Key<'a>(&'a OsStr, &'a str);

impl Equivalent<(OsString, String)> for Key<'_> {
    fn equivalent(&self, (path, build_id): &(OsString, String)) -> bool {
        self.0 == path && self.1 == build_id
    }
}

#[derive(Default)]
pub struct Modules {
    files: IndexMap<(OsString, String), Option<Module>, RandomState>,
    steps: HashMap<(ModuleOffset, bool), Step>,
    callees: HashMap<ModuleOffset, Option<Callee>>,
}

impl Modules {
    pub fn site(&mut self, code: Code, address: u64) -> Option<ModuleOffset> {
        let Code { path, build_id, start, file_offset } = code;
        let module = match self.files.get_index_of(&Key(path.as_os_str(), build_id)) {
            Some(index) => index,
            None if self.files.len() >= MAX_MODULES => return None,
            None => self.files.insert_full((path.into(), build_id.into()), Module::open(path, build_id)).0,
        };
        Some(ModuleOffset { module, offset: address.wrapping_sub(start).wrapping_add(file_offset) })
    }

    pub fn step(&mut self, site: ModuleOffset, was_interrupted: bool) -> &Step {
        if self.steps.len() >= MAX_CACHED {
            self.steps.clear();
        }
        self.steps.entry((site, was_interrupted)).or_insert_with(|| match &self.files[site.module] {
            Some(module) => module.step(site.offset, was_interrupted),
            None => Step::NoTable,
        })
    }

    /// The target of the call that would return to `site`. A direct one is given as an offset in the same file.
    pub fn callee(&mut self, site: ModuleOffset) -> Option<Callee> {
        if self.callees.len() >= MAX_CACHED {
            self.callees.clear();
        }
        *self.callees.entry(site).or_insert_with(|| self.files[site.module].as_ref()?.callee(site.offset))
    }
}
