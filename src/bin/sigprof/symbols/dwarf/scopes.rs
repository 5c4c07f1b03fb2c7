//! The namespaces and classes around a function that DWARF gives no linker's name.
//!
//! GCC omits it for whatever is local to a unit. Without its scope, every inlined lambda would be `operator()`.

use super::reader::Reader;
use addr2line::gimli::{
    self, AttributeValue, DwLang, Dwarf, Reader as _, Unit, UnitHeader, UnitOffset, UnitRef,
};
use std::collections::HashMap;
use std::rc::Rc;

/// How many scopes, and how many references from one entry to the next, are followed.
const MAX_STEPS: usize = 32;
const MAX_NAME_BYTES: usize = 4 << 10;

/// Keyed by where the data is in memory, as units come from several files.
#[derive(Default)]
pub struct Scopes<'a> {
    prefixes: HashMap<(u64, usize), Option<String>>,
    outlines: HashMap<u64, Option<Rc<Outline<'a>>>>,
    headers: HashMap<u64, Vec<UnitHeader<Reader<'a>>>>,
}

/// A unit, with the parent of each entry that can be or hold a function.
struct Outline<'a> {
    unit: Unit<Reader<'a>>,
    parents: HashMap<UnitOffset, UnitOffset, foldhash::fast::RandomState>,
}

#[derive(Clone)]
struct Entry<'d, 'a> {
    dwarf: &'d Dwarf<Reader<'a>>,
    outline: Rc<Outline<'a>>,
    offset: UnitOffset,
}

pub fn may_lack_scope(name: &str, language: Option<DwLang>) -> bool {
    let is_scoped = |language: DwLang| {
        language == gimli::DW_LANG_Rust
            || language.static_string().is_some_and(|it| it.contains("C_plus_plus"))
    };
    language.is_some_and(is_scoped) && !name.starts_with("_Z") && !name.starts_with("_R")
}

impl<'a> Scopes<'a> {
    /// Such as `shapes::Circle::`.
    pub fn prefix(&mut self, unit: UnitRef<'_, Reader<'a>>, offset: UnitOffset) -> Option<String> {
        let key = (unit_key(&unit.header)?, offset.0);
        if !self.prefixes.contains_key(&key) {
            let entry = self.entry(unit.dwarf, &unit.header, offset);
            let prefix = entry.and_then(|entry| self.find_prefix(entry));
            self.prefixes.insert(key, prefix);
        }
        self.prefixes[&key].clone()
    }

    fn find_prefix(&mut self, function: Entry<'_, 'a>) -> Option<String> {
        let mut entry = self.declaration(function)?;
        // Such a function is `extern "C"`, and the linker knows it by its bare name.
        if entry.attribute(gimli::DW_AT_external).is_some()
            && entry.parent()?.tag()? == gimli::DW_TAG_namespace
        {
            return None;
        }
        let mut prefix = String::new();
        for _ in 0..MAX_STEPS {
            let Some(parent) = entry.parent() else { break };
            entry = self.declaration(parent)?;
            let name = match entry.name() {
                Some(name) => name,
                None if entry.tag()? == gimli::DW_TAG_namespace => "(anonymous namespace)".into(),
                None => "{unnamed type}".into(),
            };
            prefix = format!("{name}::{prefix}");
        }
        Some(prefix)
    }

    /// Only that entry lies within its scopes.
    fn declaration<'d>(&mut self, mut entry: Entry<'d, 'a>) -> Option<Entry<'d, 'a>> {
        for _ in 0..MAX_STEPS {
            let origin = entry.attribute(gimli::DW_AT_abstract_origin);
            entry = match origin.or_else(|| entry.attribute(gimli::DW_AT_specification)) {
                Some(AttributeValue::UnitRef(offset)) => Entry { offset, ..entry },
                Some(AttributeValue::DebugInfoRef(offset)) => self.entry_in_file(entry.dwarf, offset)?,
                Some(AttributeValue::DebugInfoRefSup(offset)) => {
                    self.entry_in_file(entry.dwarf.sup()?, offset)?
                }
                _ => return Some(entry),
            };
        }
        None
    }

    fn entry_in_file<'d>(
        &mut self,
        dwarf: &'d Dwarf<Reader<'a>>,
        offset: gimli::DebugInfoOffset,
    ) -> Option<Entry<'d, 'a>> {
        let key = gimli::Section::reader(&dwarf.debug_info).offset_id().0;
        let headers =
            self.headers.entry(key).or_insert_with(|| dwarf.units().map_while(Result::ok).collect());
        let after = headers.partition_point(|header| header.debug_info_offset() <= Some(offset));
        let header = headers[after.checked_sub(1)?].clone();
        self.entry(dwarf, &header, offset.to_unit_offset(&header)?)
    }

    fn entry<'d>(
        &mut self,
        dwarf: &'d Dwarf<Reader<'a>>,
        header: &UnitHeader<Reader<'a>>,
        offset: UnitOffset,
    ) -> Option<Entry<'d, 'a>> {
        let read = || Outline::read(dwarf.unit(header.clone()).ok()?).ok().map(Rc::new);
        let outline = self.outlines.entry(unit_key(header)?).or_insert_with(read).clone()?;
        Some(Entry { dwarf, outline, offset })
    }
}

fn unit_key(header: &UnitHeader<Reader>) -> Option<u64> {
    Some(header.range_from(header.root_offset()..).ok()?.offset_id().0)
}

impl<'a> Outline<'a> {
    fn read(unit: Unit<Reader<'a>>) -> gimli::Result<Self> {
        use gimli::{DW_TAG_class_type, DW_TAG_namespace, DW_TAG_structure_type, DW_TAG_subprogram};
        let scopes = [DW_TAG_namespace, DW_TAG_class_type, DW_TAG_structure_type, DW_TAG_subprogram];
        let (mut parents, mut open) = (HashMap::default(), Vec::<(isize, UnitOffset)>::new());
        let mut entries = unit.entries_raw(None)?;
        while !entries.is_empty() {
            let (depth, offset) = (entries.next_depth(), entries.next_offset());
            let Some(abbreviation) = entries.read_abbreviation()? else { continue };
            entries.skip_attributes(abbreviation.attributes())?;
            while open.pop_if(|(other, _)| *other >= depth).is_some() {}
            if scopes.contains(&abbreviation.tag()) || abbreviation.tag() == gimli::DW_TAG_union_type {
                parents.extend(open.last().map(|&(_, parent)| (offset, parent)));
                open.push((depth, offset));
            }
        }
        Ok(Self { unit, parents })
    }
}

impl<'a> Entry<'_, 'a> {
    fn parent(&self) -> Option<Self> {
        Some(Self { offset: *self.outline.parents.get(&self.offset)?, ..self.clone() })
    }

    fn tag(&self) -> Option<gimli::DwTag> {
        Some(self.outline.unit.entry(self.offset).ok()?.tag())
    }

    fn attribute(&self, name: gimli::DwAt) -> Option<AttributeValue<Reader<'a>>> {
        self.outline.unit.entry(self.offset).ok()?.attr_value(name)
    }

    fn name(&self) -> Option<String> {
        let name = self.dwarf.attr_string(&self.outline.unit, self.attribute(gimli::DW_AT_name)?).ok()?;
        Some(String::from_utf8_lossy(&name.slice()[..name.len().min(MAX_NAME_BYTES)]).into_owned())
    }
}
