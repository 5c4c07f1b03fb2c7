//! Gives all that can be had from a series of gzip members, even if one is torn or damaged.

use crate::formats::limits;
use flate2::bufread::GzDecoder;
use std::cell::Cell;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Take};
use std::rc::Rc;

pub const MAGIC: &[u8] = &[0x1f, 0x8b];

/// What has been wrong so far. It is shared, because other readers wrap this one.
#[derive(Default)]
pub struct Damage {
    pub is_torn: Cell<bool>,
    pub has_bad_member: Cell<bool>,
}

pub struct Gzip<R> {
    /// None after the last. `Take` is there to count.
    member: Option<GzDecoder<Take<BufReader<R>>>>,
    unpacked_bytes: u64,
    damage: Rc<Damage>,
}

impl<R: Read> Gzip<R> {
    pub fn new(reader: R, damage: Rc<Damage>) -> Self {
        let packed = BufReader::with_capacity(1 << 16, reader).take(u64::MAX);
        Self { member: Some(GzDecoder::new(packed)), unpacked_bytes: 0, damage }
    }

    fn next_member(&mut self) -> io::Result<()> {
        if let Some(mut packed) = self.member.take().map(GzDecoder::into_inner)
            && !packed.fill_buf()?.is_empty()
        {
            self.member = Some(GzDecoder::new(packed));
        }
        Ok(())
    }
}

impl<R: Read> Read for Gzip<R> {
    fn read(&mut self, space: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = self.member.as_mut().filter(|_| !space.is_empty()) {
            let outcome = member.read(space);
            let packed_bytes = u64::MAX - member.get_ref().limit();
            limits::check_file(packed_bytes).map_err(io::Error::other)?;
            match outcome {
                Ok(0) => self.next_member()?,
                Ok(count) => {
                    self.unpacked_bytes += count as u64;
                    limits::check_expansion(packed_bytes, self.unpacked_bytes).map_err(io::Error::other)?;
                    return Ok(count);
                }
                Err(error) if error.raw_os_error().is_some() => return Err(error),
                // The library updates counts in place, and a reader may catch one half written.
                // Only the text tells this error from the others, which end the input.
                Err(error)
                    if error.kind() == ErrorKind::InvalidInput && error.to_string().contains("checksum") =>
                {
                    self.damage.has_bad_member.set(true);
                    self.next_member()?;
                }
                Err(_) => {
                    self.damage.is_torn.set(true);
                    self.member = None;
                }
            }
        }
        Ok(0)
    }
}
