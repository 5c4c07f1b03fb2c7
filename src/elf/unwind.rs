//! The extent of functions, by the unwind tables, which stripping leaves in place.

use super::{Elf, ORDER};
use object::elf::PT_GNU_EH_FRAME;
use std::ops::Range;

/// The version, and the encodings that every linker gives the index.
const INDEX_FORM: [u8; 4] = [1, 0x1b, 0x03, 0x3b];
const INDEX_HEAD_BYTES: u64 = 12;
/// In an entry, the function's start and size follow the entry's length and the link to its common part.
const ENTRY_HEAD_BYTES: u64 = 8;

impl Elf {
    /// The functions that hold any of these sorted addresses, in order.
    pub fn functions_around(&self, sampled: &[u64]) -> Vec<Range<u64>> {
        let Some(segment) = self.segments_of(PT_GNU_EH_FRAME).next() else { return Vec::new() };
        let (base, offset) = (segment.p_vaddr.get(ORDER), segment.p_offset.get(ORDER));
        let head = self.value_at::<[u32; 3]>(offset).filter(|head| head[0].to_ne_bytes() == INDEX_FORM);
        let Some([_, _, count]) = head else { return Vec::new() };

        let (mut functions, mut rest, mut last) = (Vec::new(), sampled, None);
        // The addresses before a function's start can only be in the function before it.
        let mut reach = |start: u64, entry: u64| {
            if rest.first().is_some_and(|&next| next < start) {
                rest = &rest[rest.partition_point(|&address| address < start)..];
                functions.extend(last.and_then(|(start, entry)| self.extent(start, entry)));
            }
            last = Some((start, entry));
        };
        self.each(offset + INDEX_HEAD_BYTES, count.into(), |pair: &[u32; 2]| {
            let [start, entry] = pair.map(|distance| relative(base, distance));
            reach(start, entry);
        });
        reach(u64::MAX, 0);
        functions
    }

    /// None unless the entry agrees with the index, which also shows that its numbers have the usual encoding.
    fn extent(&self, start: u64, entry: u64) -> Option<Range<u64>> {
        let field = entry.checked_add(ENTRY_HEAD_BYTES)?;
        let [distance, size] = self.value_at::<[u32; 2]>(self.offset_of(field)?)?;
        (relative(field, distance) == start).then_some(start..start.checked_add(size.into())?)
    }
}

fn relative(base: u64, distance: u32) -> u64 {
    base.wrapping_add_signed((distance as i32).into())
}
