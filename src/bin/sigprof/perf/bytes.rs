//! Takes little-endian fields from the front of a slice. Each gives None if the slice is too short.

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Bytes<'a>(pub &'a [u8]);

impl<'a> Bytes<'a> {
    pub fn take(&mut self, length: u64) -> Option<Self> {
        self.0.split_off(..usize::try_from(length).ok()?).map(Self)
    }

    pub fn take_words(&mut self, count: u64) -> Option<Self> {
        self.take(count.checked_mul(8)?)
    }

    fn array<const N: usize>(&mut self) -> Option<[u8; N]> {
        self.0.split_off(..N)?.try_into().ok()
    }

    pub fn u16(&mut self) -> Option<u16> {
        self.array().map(u16::from_le_bytes)
    }

    pub fn u32(&mut self) -> Option<u32> {
        self.array().map(u32::from_le_bytes)
    }

    pub fn u64(&mut self) -> Option<u64> {
        self.array().map(u64::from_le_bytes)
    }

    pub fn words(self) -> impl ExactSizeIterator<Item = u64> + DoubleEndedIterator + Clone + 'a {
        self.0.as_chunks().0.iter().map(|&word| u64::from_le_bytes(word))
    }

    /// Up to the first NUL.
    pub fn text(self) -> &'a [u8] {
        self.0.split(|&byte| byte == 0).next().unwrap_or_default()
    }

    pub fn hex(self) -> String {
        self.0.iter().map(|byte| format!("{byte:02x}")).collect()
    }
}
