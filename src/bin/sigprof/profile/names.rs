//! Stacks as function names, which is how profiles of different runs and builds compare.

use super::{Location, LocationId, Profile};
use foldhash::fast::RandomState;
use indexmap::IndexSet;

pub type NameId = u32;

/// Functions of the same name share an id, and an inlined call is a frame like any other.
pub struct Names {
    names: IndexSet<String, RandomState>,
    /// The names of each location, innermost first.
    of_location: Vec<Vec<NameId>>,
}

impl Names {
    pub fn of(profile: &Profile) -> Self {
        let mut names = IndexSet::default();
        let mut id_of = |name: String| names.insert_full(name).0 as NameId;
        let of_function: Vec<NameId> =
            profile.functions.iter().map(|function| id_of(function.name.clone())).collect();
        let of_location = profile.locations.iter().map(|location| match &location.lines[..] {
            [] => vec![id_of(profile.address_name(location))],
            lines => lines.iter().map(|line| of_function[line.function as usize]).collect(),
        });
        Self { of_location: of_location.collect(), names }
    }

    pub fn len(&self) -> usize {
        self.names.len()
    }

    pub fn name(&self, id: NameId) -> &str {
        &self.names[id as usize]
    }

    /// Leaf first.
    pub fn frames<'a>(
        &'a self,
        stack: &'a [LocationId],
    ) -> impl DoubleEndedIterator<Item = NameId> + Clone + 'a {
        stack.iter().flat_map(|&location| self.of_location[location as usize].iter().copied())
    }
}

impl Profile {
    /// What to call a location that has no name: `library+0xOFFSET`, or its bare address.
    pub fn address_name(&self, location: &Location) -> String {
        let mapping = location
            .mapping
            .map(|id| &self.mappings[id as usize])
            .filter(|mapping| mapping.start <= location.address);
        match mapping.and_then(|mapping| Some((mapping, mapping.path.file_name()?))) {
            Some((mapping, name)) => {
                let offset = (location.address - mapping.start).wrapping_add(mapping.file_offset);
                format!("{}+{offset:#x}", name.display())
            }
            None => format!("{:#x}", location.address),
        }
    }
}
