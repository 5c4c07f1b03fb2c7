//! Gives all that can be had from a series of gzip members, even if one is torn or damaged.

use crate::formats::limits;
use anyhow::Result;
use flate2::bufread::GzDecoder;
use std::io::{BufRead, BufReader, Cursor, ErrorKind, Read, Take};

pub const MAGIC: &[u8] = &[0x1f, 0x8b];

/// `Take` is there to count.
type Packed<'a> = Take<BufReader<Box<dyn Read + 'a>>>;

pub struct Gzip<'a> {
    /// None after the last.
    member: Option<GzDecoder<Packed<'a>>>,
    unpacked_bytes: u64,
    pub is_torn: bool,
    pub has_bad_member: bool,
}

impl<'a> Gzip<'a> {
    pub fn new(start: Vec<u8>, rest: Box<dyn Read + 'a>) -> Self {
        let whole: Box<dyn Read> = Box::new(Cursor::new(start).chain(rest));
        let packed = BufReader::with_capacity(1 << 16, whole).take(u64::MAX);
        Self {
            member: Some(GzDecoder::new(packed)),
            unpacked_bytes: 0,
            is_torn: false,
            has_bad_member: false,
        }
    }

    pub fn read(&mut self, space: &mut [u8]) -> Result<usize> {
        while let Some(member) = &mut self.member {
            let outcome = member.read(space);
            let packed_bytes = u64::MAX - member.get_ref().limit();
            limits::check_file(packed_bytes)?;
            match outcome {
                Ok(0) => self.next_member()?,
                Ok(count) => {
                    self.unpacked_bytes += count as u64;
                    limits::check_expansion(packed_bytes, self.unpacked_bytes)?;
                    return Ok(count);
                }
                Err(error) if error.raw_os_error().is_some() => return Err(error.into()),
                // The library updates counts in place, and a reader may catch one half written.
                // Only its text tells this error from others, after which there is no going on.
                Err(error)
                    if error.kind() == ErrorKind::InvalidInput && error.to_string().contains("checksum") =>
                {
                    self.has_bad_member = true;
                    self.next_member()?;
                }
                Err(_) => (self.member, self.is_torn) = (None, true),
            }
        }
        Ok(0)
    }

    fn next_member(&mut self) -> Result<()> {
        if let Some(mut packed) = self.member.take().map(GzDecoder::into_inner)
            && !packed.fill_buf()?.is_empty()
        {
            self.member = Some(GzDecoder::new(packed));
        }
        Ok(())
    }
}
