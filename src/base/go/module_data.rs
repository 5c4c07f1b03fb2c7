//! Finds Go's table through the runtime's own record of the module, `moduledata`.
//!
//! Neither has a symbol in a stripped file, and an external linker may leave them no section of their own.

use super::table::{NAMES, is_magic};
use core::ops::Range;

/// Linkers put the record before a program's large variables.
const MAX_SEARCHED_BYTES: u64 = 16 << 20;
/// The record begins with the addresses of the table and of its names, which come just after the header.
const NAMES_DISTANCE: Range<u64> = 72..256;
const TEXT_OFFSET: u64 = 22 * 8;
const PIECE_WORDS: usize = 512;

type Word = [u8; 8];

#[derive(Clone, Copy)]
pub struct TablePlace {
    pub record: u64,
    pub header: u64,
    /// The address from which the table counts.
    pub text: u64,
}

/// `data` is where a module has its initialised variables. `read` fills a buffer with relocated words.
pub fn find_table(data: Range<u64>, mut read: impl FnMut(u64, &mut [Word]) -> bool) -> Option<TablePlace> {
    let end = data.end.min(data.start.saturating_add(MAX_SEARCHED_BYTES));
    let (mut piece, mut header, mut address) =
        ([[0; 8]; PIECE_WORDS], 0, data.start.checked_next_multiple_of(8)?);
    while address < end & !7 {
        let words = piece.get_mut(..PIECE_WORDS.min((end - address) as usize / 8))?;
        read(address, words).then_some(())?;
        for names in words.iter().copied().map(u64::from_le_bytes) {
            if NAMES_DISTANCE.contains(&names.wrapping_sub(header))
                && header % 8 == 0
                && let Some(place) = confirm(address.wrapping_sub(8), header, names, &mut read)
            {
                return Some(place);
            }
            (header, address) = (names, address + 8);
        }
    }
    None
}

fn confirm(
    record: u64,
    header: u64,
    names: u64,
    read: &mut impl FnMut(u64, &mut [Word]) -> bool,
) -> Option<TablePlace> {
    let (mut words, mut text) = ([[0; 8]; NAMES + 1], [[0; 8]]);
    read(header, &mut words).then_some(())?;
    let words = words.map(u64::from_le_bytes);
    let is_table = is_magic(words[0]) && header.wrapping_add(words[NAMES]) == names;
    (is_table && read(record.wrapping_add(TEXT_OFFSET), &mut text)).then(|| TablePlace {
        record,
        header,
        text: u64::from_le_bytes(text[0]),
    })
}
