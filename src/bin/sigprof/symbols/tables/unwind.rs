//! The extent of each function, by `.eh_frame`, which stripping leaves in place.

use crate::symbols::elf::Elf;
use addr2line::gimli::{BaseAddresses, CieOrFde, EhFrame, EhFrameHdr, UnwindSection};
use object::elf::PT_GNU_EH_FRAME;
use std::ops::Range;

/// After its length, a table begins with the id 0, the version 1 and an augmentation such as `zR`.
const FIRST_ENTRY: &[u8] = b"\0\0\0\0\x01z";
const LENGTH_BYTES: usize = 4;
const MAX_FALSE_STARTS: usize = 16;

pub fn functions(elf: &Elf) -> Vec<Range<u64>> {
    eh_frame(elf).map(|(address, bytes)| entries(elf, address, bytes)).unwrap_or_default()
}

/// Its address and its bytes. Without section headers, those run on to the end of the segment.
pub fn eh_frame<'a>(elf: &Elf<'a>) -> Option<(u64, &'a [u8])> {
    if let Some(section) = elf.section(".eh_frame") {
        return Some((section.address, section.data));
    }
    let at = |address: u64| {
        Some((address, elf.bytes_from(address).filter(|bytes| !entries(elf, address, bytes).is_empty())?))
    };
    let searched = || possible_starts(elf).take(MAX_FALSE_STARTS).find_map(at);
    start_by_header(elf).and_then(at).or_else(|| elf.sections.is_empty().then(searched)?)
}

fn start_by_header(elf: &Elf) -> Option<u64> {
    let address = elf.segments.iter().find(|segment| segment.kind == PT_GNU_EH_FRAME)?.address;
    let header = EhFrameHdr::from(elf.reader(elf.bytes_from(address)?));
    let bases = BaseAddresses::default().set_eh_frame_hdr(address);
    header.parse(&bases, elf.word_size()).ok()?.eh_frame_ptr().direct().ok()
}

/// For a file in which nothing points to the table.
fn possible_starts(elf: &Elf) -> impl Iterator<Item = u64> {
    elf.loaded().flat_map(|segment| {
        let bytes = elf.bytes_from(segment.address).unwrap_or_default();
        let windows = bytes.windows(LENGTH_BYTES + FIRST_ENTRY.len()).enumerate();
        windows
            .filter(|(_, window)| window.ends_with(FIRST_ENTRY))
            .map(|(offset, _)| segment.address.wrapping_add(offset as u64))
    })
}

/// Up to the first entry that is damaged. Those that describe no code of this file are left out.
fn entries<'a>(elf: &Elf<'a>, address: u64, bytes: &'a [u8]) -> Vec<Range<u64>> {
    let mut table = EhFrame::from(elf.reader(bytes));
    table.set_address_size(elf.word_size());
    let bases = BaseAddresses::default().set_eh_frame(address);
    let is_code = |range: &Range<u64>| {
        elf.loaded().any(|segment| {
            segment.is_code
                && segment.address <= range.start
                && range.end <= segment.address.saturating_add(segment.memory_size)
        })
    };
    let (mut entries, mut ranges) = (table.entries(&bases), Vec::new());
    while let Ok(Some(entry)) = entries.next() {
        if let CieOrFde::Fde(partial) = entry
            && let Ok(function) = partial.parse(EhFrame::cie_from_offset)
        {
            ranges.extend(Some(function.initial_address()..function.end_address()).filter(is_code));
        }
    }
    ranges
}
