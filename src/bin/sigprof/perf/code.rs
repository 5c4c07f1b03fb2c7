//! The mappings and locations of a profile that is being assembled.

use crate::profile::{Function, Line, Location, LocationId, Mapping, MappingId, Profile};
use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum CodeAddress {
    /// With the distance from the mapping's start.
    Mapped(MappingId, u64),
    Unmapped(u64),
    Marker(&'static str),
}

/// As in a sum of profiles, a file that was loaded at several addresses is one mapping, at the first of them.
#[derive(Default)]
pub struct Code {
    /// Keyed by the mapping moved to address 0, with its real start.
    mappings: IndexMap<Mapping, u64, RandomState>,
    addresses: IndexSet<CodeAddress, RandomState>,
}

impl Code {
    pub fn mapping(&mut self, mapping: &Mapping) -> MappingId {
        let moved = Mapping { start: 0, end: mapping.end - mapping.start, ..mapping.clone() };
        let entry = self.mappings.entry(moved);
        let id = entry.index() as MappingId;
        entry.or_insert(mapping.start);
        id
    }

    pub fn location(&mut self, address: CodeAddress) -> LocationId {
        self.addresses.insert_full(address).0 as LocationId
    }

    pub fn len(&self) -> usize {
        self.addresses.len().max(self.mappings.len())
    }

    /// It has no samples.
    pub fn into_profile(self) -> Profile {
        let placed = |(moved, start): (Mapping, u64)| Mapping { start, end: start + moved.end, ..moved };
        let mappings: Vec<Mapping> = self.mappings.into_iter().map(placed).collect();
        let mut functions = Vec::new();
        let location = |address| match address {
            CodeAddress::Mapped(id, offset) => Location {
                mapping: Some(id),
                address: mappings[id as usize].start + offset,
                lines: Vec::new(),
            },
            CodeAddress::Unmapped(address) => Location { address, ..Location::default() },
            CodeAddress::Marker(name) => {
                let lines = vec![Line { function: functions.len() as u32, number: 0 }];
                functions.push(Function { name: name.into(), ..Function::default() });
                Location { lines, ..Location::default() }
            }
        };
        let locations = self.addresses.into_iter().map(location).collect();
        Profile { mappings, functions, locations, ..Profile::default() }
    }
}
