//! The words of a legacy file have the size and byte order of the machine that wrote it.

#[derive(Clone, Copy)]
pub struct Words {
    pub size: usize,
    is_big_endian: bool,
}

impl Words {
    /// A file begins with 0, and then the number of words left in the header.
    pub fn of(start: &[u8]) -> Option<Self> {
        let kinds = [(8, false), (8, true), (4, false), (4, true)];
        kinds.into_iter().map(|(size, is_big_endian)| Self { size, is_big_endian }).find(|kind| {
            let mut words = kind.decode(start);
            words.next() == Some(0) && matches!(words.next(), Some(3..=255))
        })
    }

    pub fn decode(self, bytes: &[u8]) -> impl Iterator<Item = u64> {
        bytes.chunks_exact(self.size).map(move |word| match (word, self.is_big_endian) {
            (&[a, b, c, d], false) => u32::from_le_bytes([a, b, c, d]).into(),
            (&[a, b, c, d], true) => u32::from_be_bytes([a, b, c, d]).into(),
            (_, false) => u64::from_le_bytes(word.try_into().unwrap_or_default()),
            (_, true) => u64::from_be_bytes(word.try_into().unwrap_or_default()),
        })
    }
}

pub fn hex(digits: &[u8]) -> Option<u64> {
    u64::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
}
