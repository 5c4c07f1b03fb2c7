//! A bounded cursor over DWARF's encodings. The bytes are in place, so their address is their position.

#[derive(Clone, Copy, Default)]
pub struct Bytes<'a>(pub &'a [u8]);

impl<'a> Bytes<'a> {
    pub fn address(&self) -> u64 {
        self.0.as_ptr() as u64
    }

    pub fn take(&mut self, length: u64) -> Option<Bytes<'a>> {
        let (taken, rest) = self.0.split_at_checked(length as usize)?;
        self.0 = rest;
        Some(Bytes(taken))
    }

    /// The bytes from `address` on, if that lies within these.
    pub fn starting_at(self, address: u64) -> Option<Self> {
        self.0.get(address.wrapping_sub(self.address()) as usize..).map(Bytes)
    }

    /// Takes bytes that follow their length.
    pub fn block(&mut self) -> Option<Bytes<'a>> {
        let length = self.uleb()?;
        self.take(length)
    }

    #[inline]
    pub fn u8(&mut self) -> Option<u8> {
        let (&byte, rest) = self.0.split_first()?;
        self.0 = rest;
        Some(byte)
    }

    #[inline]
    pub fn unsigned<const SIZE: usize>(&mut self) -> Option<u64> {
        let (bytes, rest) = self.0.split_first_chunk::<SIZE>()?;
        self.0 = rest;
        Some(bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)))
    }

    #[inline]
    pub fn signed<const SIZE: usize>(&mut self) -> Option<i64> {
        let unused = 64 - 8 * SIZE;
        Some((self.unsigned::<SIZE>()? << unused) as i64 >> unused)
    }

    #[inline]
    fn leb(&mut self) -> Option<(u64, u32)> {
        let (mut value, mut bits) = (0, 0);
        loop {
            let byte = self.u8()?;
            value |= u64::from(byte & 0x7f).checked_shl(bits)?;
            bits += 7;
            if byte < 0x80 {
                return Some((value, bits));
            }
        }
    }

    #[inline]
    pub fn uleb(&mut self) -> Option<u64> {
        Some(self.leb()?.0)
    }

    pub fn sleb(&mut self) -> Option<i64> {
        let (value, bits) = self.leb()?;
        let unused = 64_u32.saturating_sub(bits);
        Some((value.wrapping_shl(unused) as i64).wrapping_shr(unused))
    }

    /// Reads a number in the format that the low half of a `DW_EH_PE` encoding names.
    #[inline]
    pub fn number(&mut self, encoding: u8) -> Option<u64> {
        match encoding & 0x0f {
            0x0b => Some(self.signed::<4>()? as u64),
            0x00 | 0x04 | 0x0c => self.unsigned::<8>(),
            0x01 => self.uleb(),
            0x02 => self.unsigned::<2>(),
            0x03 => self.unsigned::<4>(),
            0x09 => Some(self.sleb()? as u64),
            0x0a => Some(self.signed::<2>()? as u64),
            _ => None,
        }
    }

    /// Reads an absolute or self-relative address.
    #[inline]
    pub fn pointer(&mut self, encoding: u8) -> Option<u64> {
        let base = match encoding & 0xf0 {
            0x00 => 0,
            0x10 => self.address(),
            _ => return None,
        };
        Some(base.wrapping_add(self.number(encoding)?))
    }
}
