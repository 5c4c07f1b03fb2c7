//! The record that Go's runtime has of its module, as the loader would leave it. Only for 64 bits.

use crate::base::go::{TablePlace, find_table};
use crate::symbols::elf::Elf;
use object::elf::SHT_RELA;

pub struct GoModule<'a> {
    /// From the start of the table of functions on.
    pub table: &'a [u8],
    /// The address from which the table counts.
    pub text: u64,
    /// From the record's start on.
    words: Vec<[u8; 8]>,
}

impl<'a> GoModule<'a> {
    pub fn find(elf: &Elf<'a>) -> Option<Self> {
        (elf.is_go() && elf.is_64).then_some(())?;
        let section = elf.section(".go.module").or_else(|| elf.section(".noptrdata"))?;
        let index_of = |address: u64| address.wrapping_sub(section.address) as usize / 8;
        let mut variables = section.data.as_chunks().0.to_vec();
        for (address, value) in relocations(elf) {
            variables.get_mut(index_of(address)).into_iter().for_each(|word| *word = value);
        }
        let data = section.address..section.address.checked_add(section.data.len() as u64)?;
        let TablePlace { record, header, text } = find_table(data, |address, words| {
            let in_file = || Some(elf.bytes_from(address)?.as_chunks().0);
            let source = variables.get(index_of(address)..).or_else(in_file);
            source.and_then(|it| it.get(..words.len())).map(|source| words.copy_from_slice(source)).is_some()
        })?;
        Some(Self { table: elf.bytes_from(header)?, text, words: variables.get(index_of(record)..)?.into() })
    }

    pub fn word(&self, index: usize) -> Option<u64> {
        self.words.get(index).copied().map(u64::from_le_bytes)
    }
}

/// The pointers within a position-independent file, with their addresses.
fn relocations(elf: &Elf) -> impl Iterator<Item = (u64, [u8; 8])> {
    let tables = elf.sections.iter().filter(|section| section.kind == SHT_RELA);
    let entries = tables.flat_map(|section| section.data.as_chunks().0.as_chunks().0);
    let names_no_symbol = |[_, info, _]: &&[[u8; 8]; 3]| u64::from_le_bytes(*info) >> 32 == 0;
    entries.filter(names_no_symbol).map(|&[address, _, value]| (u64::from_le_bytes(address), value))
}
