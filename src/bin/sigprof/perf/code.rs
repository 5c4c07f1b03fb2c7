//! The mappings and locations of a profile that is being assembled.

use crate::profile::{Function, Line, Location, LocationId, Mapping, MappingId, Profile};
use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Place {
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
    places: IndexSet<Place, RandomState>,
}

impl Code {
    pub fn mapping(&mut self, mapping: &Mapping) -> MappingId {
        let moved = Mapping { start: 0, end: mapping.end - mapping.start, ..mapping.clone() };
        let entry = self.mappings.entry(moved);
        let id = entry.index() as MappingId;
        entry.or_insert(mapping.start);
        id
    }

    pub fn location(&mut self, place: Place) -> LocationId {
        self.places.insert_full(place).0 as LocationId
    }

    pub fn len(&self) -> usize {
        self.places.len().max(self.mappings.len())
    }

    /// It has no samples.
    pub fn into_profile(self) -> Profile {
        let placed = |(moved, start): (Mapping, u64)| Mapping { start, end: start + moved.end, ..moved };
        let mappings: Vec<Mapping> = self.mappings.into_iter().map(placed).collect();
        let mut functions = Vec::new();
        let location = |place| match place {
            Place::Mapped(id, offset) => Location {
                mapping: Some(id),
                address: mappings[id as usize].start + offset,
                lines: Vec::new(),
            },
            Place::Unmapped(address) => Location { address, ..Location::default() },
            Place::Marker(name) => {
                let lines = vec![Line { function: functions.len() as u32, number: 0 }];
                functions.push(Function { name: name.into(), ..Function::default() });
                Location { lines, ..Location::default() }
            }
        };
        let locations = self.places.into_iter().map(location).collect();
        Profile { mappings, functions, locations, ..Profile::default() }
    }
}
