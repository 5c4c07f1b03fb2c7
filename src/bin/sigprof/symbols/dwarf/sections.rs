//! Loads the DWARF sections that names and lines need.

use super::reader::Reader;
use crate::symbols::elf::{Elf, Store};
use addr2line::gimli::{Dwarf, Section, SectionId, UnitHeader};
use anyhow::Result;
use std::ops::Range;

/// These are large, and would be expanded for nothing.
const UNUSED: [SectionId; 6] = {
    use SectionId::*;
    [DebugLoc, DebugLocLists, DebugMacinfo, DebugMacro, DebugNames, DebugTypes]
};

pub fn load<'a>(store: &'a Store, file: &Elf<'a>) -> Result<Dwarf<Reader<'a>>> {
    let mut dwarf = Dwarf::load(|id| {
        let reader = section(store, file, (!UNUSED.contains(&id)).then(|| id.name()))?;
        let has_code = matches!(id, SectionId::DebugLine | SectionId::DebugAddr | SectionId::DebugRngLists);
        anyhow::Ok(if has_code { reader.hiding_dropped_code([]) } else { reader })
    })?;
    // In a unit's first entry, 0 is the base of other addresses.
    let headers = dwarf.units().map_while(Result::ok);
    let first_entries = headers.filter_map(|header| first_entry(&dwarf, &header));
    dwarf.debug_info = dwarf.debug_info.reader().clone().hiding_dropped_code(first_entries).into();
    Ok(dwarf)
}

/// Empty if it has no name.
pub fn section<'a>(store: &'a Store, file: &Elf<'a>, name: Option<&str>) -> Result<Reader<'a>> {
    let bytes = name.map(|name| file.debug_section(store, name)).transpose()?;
    Ok(Reader::new(file.reader(bytes.unwrap_or_default())))
}

fn first_entry<'a>(dwarf: &Dwarf<Reader<'a>>, header: &UnitHeader<Reader<'a>>) -> Option<Range<usize>> {
    let abbreviations = dwarf.abbreviations(header).ok()?;
    let mut entries = header.entries_raw(&abbreviations, None).ok()?;
    let abbreviation = entries.read_abbreviation().ok()??;
    entries.skip_attributes(abbreviation.attributes()).ok()?;
    let start = header.debug_info_offset()?.0;
    Some(start..start + entries.next_offset().0)
}
