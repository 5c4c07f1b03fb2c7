//! Code is decoded once, and kept as blocks. Decoding it each time that it ran would be several times slower.

use super::libipt::{Block, Failure, Mode, Scanner};
use anyhow::{Context, Result};
use foldhash::HashMap;

pub struct Blocks<'a> {
    /// In the order of `Mode`.
    scanners: [Scanner<'a>; 3],
    /// By where the code is in our own memory, so that all processes share them.
    known: HashMap<(*const u8, u32, Mode), Block>,
}

impl<'a> Blocks<'a> {
    pub fn new() -> Result<Self> {
        let new = |mode| Scanner::new(mode).context("libipt cannot start");
        let scanners = [new(Mode::Bits16)?, new(Mode::Bits32)?, new(Mode::Bits64)?];
        Ok(Self { scanners, known: HashMap::default() })
    }

    /// The first block of `code`, of instructions that begin in its first `length` bytes.
    #[inline]
    pub fn get(&mut self, code: &'a [u8], length: u32, mode: Mode) -> Result<Block, Failure> {
        let key = (code.as_ptr(), length, mode);
        match self.known.get(&key) {
            Some(&block) => Ok(block),
            None => self.scan(code, length, mode).inspect(|&block| _ = self.known.insert(key, block)),
        }
    }

    /// The same, for a length that will hardly be wanted again.
    pub fn scan(&mut self, code: &'a [u8], length: u32, mode: Mode) -> Result<Block, Failure> {
        self.scanners[mode as usize].scan(code, length)
    }
}
