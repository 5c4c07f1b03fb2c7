//! CPython's `str` and `bytes` objects.

use super::layout::ObjectLayout;
use super::memory::{Care, Memory};
use crate::base::text::Text;
use crate::sampler::names::MAX_STRING_BYTES;

/// Bits of a string's state, after its `kind`.
const KIND_BITS: u32 = 7;
const COMPACT: u32 = 1 << 3;
const ASCII: u32 = 1 << 4;

/// Characters of one width.
#[derive(Clone, Copy)]
pub struct Units {
    pub address: u64,
    pub count: u64,
    width: u64,
}

impl Units {
    #[inline(always)]
    pub fn of_bytes(object: u64, layout: &ObjectLayout, memory: &mut Memory, care: Care) -> Option<Self> {
        let length = object.wrapping_add(layout.head);
        // The hash lies between.
        Some(Self { address: length.wrapping_add(16), count: memory.word(length, care)?, width: 1 })
    }

    #[inline(always)]
    pub fn of_string(object: u64, layout: &ObjectLayout, memory: &mut Memory, care: Care) -> Option<Self> {
        let length = object.wrapping_add(layout.head);
        let state = (memory.int(length.wrapping_add(16), care)? as u32).wrapping_shr(layout.kind_shift);
        let width = Some(u64::from(state & KIND_BITS)).filter(|width| width.is_power_of_two())?;
        let address = match (state & COMPACT != 0, state & ASCII != 0) {
            (true, true) => object.wrapping_add(layout.ascii),
            (true, false) => object.wrapping_add(layout.unicode),
            // An instance of a subclass points at its text.
            (false, _) => memory.word(object.wrapping_add(layout.unicode), care)?,
        };
        Some(Self { address, count: memory.word(length, care)?, width })
    }

    /// Passes on its length, and then the words of its first `most` characters.
    #[inline(always)]
    pub fn each_word(
        self,
        most: u64,
        memory: &mut Memory,
        care: Care,
        mut visit: impl FnMut(u64),
    ) -> Option<()> {
        let bytes = self.count.min(most) * self.width;
        visit(self.count);
        for at in 0..bytes / 8 {
            visit(memory.word(self.address.wrapping_add(8 * at), care)?);
        }
        if let rest @ 1.. = bytes % 8 {
            visit(memory.word(self.address.wrapping_add(bytes - rest), care)? << (64 - 8 * rest));
        }
        Some(())
    }

    /// As UTF-8, cut to fit.
    pub fn copy(
        self,
        text: &mut Text<{ MAX_STRING_BYTES + 8 }>,
        memory: &mut Memory,
        care: Care,
    ) -> Option<()> {
        text.truncate(0);
        for index in 0..self.count {
            let bits = memory.tail(self.address.wrapping_add(index * self.width), care)?;
            let point = (bits & !u64::MAX.wrapping_shl(8 * self.width as u32)) as u32;
            let (character, mut bytes) =
                (char::from_u32(point).unwrap_or(char::REPLACEMENT_CHARACTER), [0; 4]);
            match point {
                _ if text.as_bytes().len() + character.len_utf8() > MAX_STRING_BYTES => break,
                // This is how Python keeps the bytes of a file's name that are not text.
                0xdc80..=0xdcff => text.push(&[point as u8]),
                _ => text.push(character.encode_utf8(&mut bytes).as_bytes()),
            };
        }
        Some(())
    }
}
