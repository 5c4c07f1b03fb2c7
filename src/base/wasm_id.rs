//! A WebAssembly file has no build id, so its length and checksum stand for one.

use super::crc;
use super::text::Text;

pub const MAGIC: [u8; 4] = *b"\0asm";

#[derive(Default)]
pub struct WasmId {
    length: u32,
    checksum: u32,
}

impl WasmId {
    /// Takes the file's next bytes.
    pub fn add(&mut self, bytes: &[u8]) -> &mut Self {
        self.length = self.length.wrapping_add(bytes.len() as u32);
        self.checksum = crc::extended(self.checksum, bytes);
        self
    }

    /// In hex.
    pub fn text(&self) -> Text<17> {
        let mut text = Text::new();
        text.hex(self.length.into(), 8).hex(self.checksum.into(), 8);
        text
    }
}
