//! Symbol tables, and their names.

use super::{Elf, ORDER, Section, c_string};
use object::NativeEndian;
use object::elf::{SHT_DYNSYM, SHT_GNU_VERSYM, SHT_SYMTAB, Sym64, SymbolBind, SymbolType};
use object::read::elf::Sym;

/// A longer name counts as none.
const MAX_NAME_BYTES: usize = 16 << 10;
const USUAL_NAME_BYTES: usize = 256;
/// Larger string tables are read a name at a time.
const MAX_HELD_BYTES: u64 = 256 << 20;
const ENTRY_BYTES: u64 = size_of::<Sym64<NativeEndian>>() as u64;
const HIDDEN_VERSION: u16 = 0x8000;

pub struct Table {
    entries: Section,
    names: Section,
    versions: Option<Section>,
}

#[derive(Clone, Copy)]
pub struct Entry {
    pub address: u64,
    pub size: u64,
    /// An offset for `Names`.
    pub name: u32,
    pub index: u32,
    pub kind: SymbolType,
    pub binding: SymbolBind,
}

/// A string table, and the part of it that was read last.
pub struct Names<'a> {
    file: &'a Elf,
    section: Section,
    start: u64,
    held: Vec<u8>,
}

impl Names<'_> {
    pub fn get(&mut self, offset: u32) -> Option<&[u8]> {
        let offset = u64::from(offset);
        for length in [USUAL_NAME_BYTES, MAX_NAME_BYTES] {
            if self.held_at(offset).is_none() {
                let length = length.min(self.section.size.checked_sub(offset)? as usize);
                (self.start, self.held) =
                    (offset, self.file.bytes_at(self.section.offset.checked_add(offset)?, length));
            }
        }
        self.held_at(offset)
    }

    fn held_at(&self, offset: u64) -> Option<&[u8]> {
        let rest = self.held.get(offset.checked_sub(self.start)? as usize..)?;
        c_string(&rest[..rest.len().min(MAX_NAME_BYTES)])
    }
}

impl Elf {
    /// `.symtab` and `.dynsym`.
    pub fn symbol_tables(&self) -> impl Iterator<Item = Table> {
        [SHT_SYMTAB, SHT_DYNSYM].into_iter().filter_map(|kind| self.table(kind))
    }

    pub fn has_full_table(&self) -> bool {
        self.table(SHT_SYMTAB).is_some()
    }

    fn table(&self, kind: object::elf::SectionType) -> Option<Table> {
        let of_kind = |kind| self.sections.iter().find(|section| section.kind == kind).copied();
        let (entries, versions) = (of_kind(kind)?, of_kind(SHT_GNU_VERSYM).filter(|_| kind == SHT_DYNSYM));
        Some(Table { entries, names: *self.sections.get(entries.link as usize)?, versions })
    }

    /// Those that the file defines.
    pub fn each_symbol(&self, table: &Table, mut visit: impl FnMut(Entry)) {
        let mut index = 0;
        self.each(table.entries.offset, table.entries.size / ENTRY_BYTES, |entry: &Sym64<NativeEndian>| {
            if !entry.is_undefined(ORDER) && !entry.is_absolute(ORDER) {
                let (address, size, name) =
                    (entry.st_value(ORDER), entry.st_size(ORDER), entry.st_name(ORDER));
                visit(Entry { address, size, name, index, kind: entry.st_type(), binding: entry.st_bind() });
            }
            index += 1;
        });
    }

    /// For a few names.
    pub fn names_of(&self, table: &Table) -> Names<'_> {
        Names { file: self, section: table.names, start: 0, held: Vec::new() }
    }

    /// For most of the names.
    pub fn all_names_of(&self, table: &Table) -> Names<'_> {
        let length = Some(table.names.size).filter(|&size| size <= MAX_HELD_BYTES).unwrap_or(0);
        Names { held: self.bytes_at(table.names.offset, length as usize), ..self.names_of(table) }
    }

    /// Whether it is only kept for old programs.
    pub fn has_old_version(&self, table: &Table, entry: &Entry) -> bool {
        let version =
            || self.value_at::<u16>(table.versions?.offset.checked_add(2 * u64::from(entry.index))?);
        version().is_some_and(|version| version & HIDDEN_VERSION != 0)
    }

    pub(super) fn dynamic_name(&self, index: u32) -> Option<Vec<u8>> {
        let table = self.table(SHT_DYNSYM)?;
        let within = Some(u64::from(index) * ENTRY_BYTES).filter(|&within| within < table.entries.size)?;
        let entry: Sym64<NativeEndian> = self.value_at(table.entries.offset.checked_add(within)?)?;
        self.names_of(&table).get(entry.st_name(ORDER)).filter(|name| !name.is_empty()).map(Vec::from)
    }
}
