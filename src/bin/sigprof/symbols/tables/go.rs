//! The table by which Go's runtime names its functions. A stripped Go program has no other.

use super::GoModule;
use crate::symbols::elf::{Elf, Symbol};
use addr2line::gimli::Reader;

/// Of Go 1.18, and of 1.20 and later. They agree in what is read here.
const MAGICS: [u32; 2] = [0xffff_fff0, 0xffff_fff1];
const HEADER_BYTES: usize = 8;
const FUNCTION_ALIGNMENT: usize = 16;

pub fn functions<'a>(elf: &Elf<'a>) -> Option<Vec<Symbol<'a>>> {
    let module = GoModule::find(elf);
    let section = || Some(elf.section(".gopclntab").or_else(|| elf.section(".data.rel.ro.gopclntab"))?.data);
    let table = module.as_ref().map(|module| module.table).or_else(section)?;
    let number_at = |bytes: &'a [u8], offset: usize| elf.reader(bytes.get(offset..)?).read_u32().ok();
    number_at(table, 0).filter(|magic| MAGICS.contains(magic))?;
    let word = |index: usize| {
        let bytes = table.get(HEADER_BYTES + index * usize::from(elf.word_size())..)?;
        elf.reader(bytes).read_address(elf.word_size()).ok()
    };
    let (names, index) = (table.get(word(3)? as usize..)?, table.get(word(7)? as usize..)?);
    let count = word(0).filter(|&count| count < index.len() as u64)? as usize;
    // The table may leave the start for the loader to fill in. Code that fills `.text` begins where that does.
    let whole_section = || {
        let (section, length) = (elf.section(".text")?, number_at(index, 8 * count)? as usize);
        (section.data.len().checked_sub(length)? < FUNCTION_ALIGNMENT).then_some(section.address)
    };
    let text =
        module.map(|module| module.text).or(word(2)).filter(|&text| text != 0).or_else(whole_section)?;

    // The index pairs each function's start with the offset of its record, and ends with the last one's end.
    let function = |number: usize| {
        let [start, record, end] = [0, 4, 8].map(|offset| number_at(index, 8 * number + offset));
        let name = names.get(number_at(index, record? as usize + 4)? as usize..)?;
        Some(Symbol::function(name, text.checked_add(start?.into())?, end?.checked_sub(start?)?.into()))
    };
    (0..count).map(function).collect()
}
