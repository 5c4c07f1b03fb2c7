//! The part of a stack that the kernel copied.

#[derive(Clone, Copy)]
pub struct Stack<'a> {
    /// The stack pointer of the sample.
    pub start: u64,
    pub bytes: &'a [u8],
}

impl Stack<'_> {
    pub fn read(&self, address: u64) -> Option<u64> {
        let word = self.bytes.get(address.checked_sub(self.start)? as usize..)?.first_chunk()?;
        Some(u64::from_le_bytes(*word))
    }
}
