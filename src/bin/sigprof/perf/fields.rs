//! Puts little-endian fields one after another.

use super::record::Head;

#[derive(Default)]
pub struct Fields(pub Vec<u8>);

impl Fields {
    pub fn bytes(mut self, bytes: &[u8]) -> Self {
        self.0.extend(bytes);
        self
    }

    pub fn halves(self, values: &[u32]) -> Self {
        values.iter().fold(self, |fields, value| fields.bytes(&value.to_le_bytes()))
    }

    pub fn words(self, values: &[u64]) -> Self {
        values.iter().fold(self, |fields, value| fields.bytes(&value.to_le_bytes()))
    }

    /// It ends with at least one NUL, at a multiple of 8 bytes from its start.
    pub fn text(self, text: &[u8]) -> Self {
        self.bytes(text).bytes(&[0; 8][text.len() % 8..])
    }

    /// As in a feature, where its length comes first.
    pub fn string(self, text: &str) -> Self {
        let padded = Self::default().text(text.as_bytes()).0;
        self.halves(&[padded.len() as u32]).bytes(&padded)
    }

    /// Puts a record's head before them.
    pub fn record(self, kind: u32, misc: u16) -> Vec<u8> {
        let size = (Head::BYTES + self.0.len()) as u32;
        Self::default().halves(&[kind, u32::from(misc) | size << 16]).bytes(&self.0).0
    }
}
