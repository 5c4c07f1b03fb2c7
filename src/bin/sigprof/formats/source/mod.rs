//! The bytes of an input, a window at a time. It need not be able to seek, and may be in gzip.

mod gzip;
mod window;

use super::limits;
use anyhow::Result;
use gzip::Gzip;
use std::io::Read;
use window::Window;

pub struct Source<'a> {
    window: Window,
    origin: Origin<'a>,
    is_torn: bool,
    warnings: Vec<String>,
}

enum Origin<'a> {
    Plain(Box<dyn Read + 'a>),
    Gzip(Box<Gzip<'a>>),
}

impl<'a> Source<'a> {
    pub fn new(reader: impl Read + 'a) -> Result<Self> {
        let with = |origin| Self { window: Window::default(), origin, is_torn: false, warnings: Vec::new() };
        let mut plain = with(Origin::Plain(Box::new(reader)));
        let is_gzip = plain.peek(gzip::MAGIC.len())?.starts_with(gzip::MAGIC);
        Ok(match plain.origin {
            Origin::Plain(rest) if is_gzip => {
                with(Origin::Gzip(Box::new(Gzip::new(plain.window.bytes().to_vec(), rest))))
            }
            _ => plain,
        })
    }

    /// At least `length` bytes, unless the input ends first.
    #[inline]
    pub fn peek(&mut self, length: usize) -> Result<&[u8]> {
        if self.window.bytes().len() < length {
            self.window.fill(length, |space| match &mut self.origin {
                Origin::Plain(reader) => Ok(reader.read(space)?),
                Origin::Gzip(gzip) => gzip.read(space),
            })?;
        }
        Ok(self.window.bytes())
    }

    /// Moves past bytes that have been peeked at.
    #[inline]
    pub fn take(&mut self, length: usize) -> &[u8] {
        self.window.take(length)
    }

    /// An input that ends first is torn.
    pub fn skip(&mut self, mut length: u64) -> Result<()> {
        while length != 0 {
            let step = length.min(self.peek(1)?.len() as u64);
            if step == 0 {
                self.tear();
                break;
            }
            self.take(step as usize);
            length -= step;
        }
        Ok(())
    }

    /// The bytes that have been taken.
    pub fn position(&self) -> u64 {
        self.window.position()
    }

    /// Up to and with the next byte that `is_end` accepts. Empty at the end of the input.
    pub fn line(&mut self, is_end: impl Fn(u8) -> bool) -> Result<&[u8]> {
        let mut searched = 0;
        let length = loop {
            let bytes = self.peek(searched + 1)?;
            match bytes[searched..].iter().position(|&byte| is_end(byte)) {
                Some(index) => break searched + index + 1,
                None if bytes.len() == searched => break searched,
                None => searched = bytes.len(),
            }
            limits::check_record(searched as u64)?;
        };
        Ok(self.take(length))
    }

    /// Notes that the rest of the input is missing or of no use.
    pub fn tear(&mut self) {
        self.is_torn = true;
    }

    /// Known only once the end has been reached.
    pub fn is_torn(&self) -> bool {
        self.is_torn || matches!(&self.origin, Origin::Gzip(gzip) if gzip.is_torn)
    }

    /// Warnings are held back, so that a file that is refused gets one line only.
    pub fn warn(&mut self, warning: impl Into<String>) {
        self.warnings.push(warning.into());
    }

    pub fn into_warnings(mut self) -> Vec<String> {
        if self.is_torn() {
            self.warn("it is truncated or damaged; only the whole records before that point were read");
        }
        if matches!(&self.origin, Origin::Gzip(gzip) if gzip.has_bad_member) {
            self.warn("a gzip checksum does not match, so some of what was read may be wrong");
        }
        self.warnings
    }
}
