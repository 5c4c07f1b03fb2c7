//! The bytes of an input, a window at a time. It need not be able to seek, and may be in gzip or UTF-16.

mod gzip;
mod window;

use super::limits;
use anyhow::Result;
use encoding_rs_io::DecodeReaderBytesBuilder;
use gzip::{Damage, Gzip};
use std::io::{Cursor, Read};
use std::rc::Rc;
use window::Window;

pub struct Source<'a> {
    window: Window,
    reader: Box<dyn Read + 'a>,
    damage: Rc<Damage>,
    /// Where reading stopped, if records follow.
    abandoned_at: Option<u64>,
    warnings: Vec<String>,
}

impl<'a> Source<'a> {
    pub fn new(mut reader: impl Read + 'a) -> Result<Self> {
        let (mut start, damage) = (Vec::new(), Rc::<Damage>::default());
        reader.by_ref().take(gzip::MAGIC.len() as u64).read_to_end(&mut start)?;
        let (is_gzip, whole) = (start == gzip::MAGIC, Cursor::new(start).chain(reader));
        let bytes: Box<dyn Read> =
            if is_gzip { Box::new(Gzip::new(whole, damage.clone())) } else { Box::new(whole) };
        // `>` in Windows PowerShell writes UTF-16. No binary format begins with a byte order mark, so those pass unchanged.
        let reader = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
        Ok(Self {
            window: Window::default(),
            reader: Box::new(reader),
            damage,
            abandoned_at: None,
            warnings: Vec::new(),
        })
    }

    /// At least `length` bytes, unless the input ends first.
    #[inline]
    pub fn peek(&mut self, length: usize) -> Result<&[u8]> {
        if self.window.bytes().len() < length {
            self.window.fill(length, &mut self.reader)?;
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
        self.damage.is_torn.set(true);
    }

    /// The same, for damage that has further records behind it.
    pub fn abandon(&mut self) {
        self.tear();
        self.abandoned_at = Some(self.position());
    }

    pub fn is_abandoned(&self) -> bool {
        self.abandoned_at.is_some()
    }

    /// Known only once the end has been reached.
    pub fn is_torn(&self) -> bool {
        self.damage.is_torn.get()
    }

    /// Warnings are held back, so that a file that is refused gets one line only.
    pub fn warn(&mut self, warning: impl Into<String>) {
        self.warnings.push(warning.into());
    }

    pub fn into_warnings(mut self) -> Vec<String> {
        if let Some(position) = self.abandoned_at {
            self.warn(format!("it is truncated or damaged at byte {position}, and the samples after that point cannot be read"));
        } else if self.is_torn() {
            self.warn("it is truncated or damaged; only the whole records before that point were read");
        }
        if self.damage.has_bad_member.get() {
            self.warn("a gzip checksum does not match, so some of what was read may be wrong");
        }
        self.warnings
    }
}
