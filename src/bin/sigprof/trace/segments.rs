//! Cuts a buffer at its synchronisation points (PSB packets), from each of which decoding can begin.

use super::recording::{Link, Piece};
use crate::perf::intel_pt::{PSB, next_sync_point};
use anyhow::Result;
use std::fs::File;
use std::os::unix::fs::FileExt;

const READ_BYTES: u64 = 16 << 10;
/// Twice the longest period that a CPU offers. What follows, up to the next point, counts as lost.
const MAX_SEGMENT_BYTES: usize = 128 << 20;

/// From one point up to the next.
pub struct Segment {
    pub bytes: Vec<u8>,
    pub link: Link,
    pub reference: u64,
}

pub struct Segments<'a> {
    file: &'a File,
    pieces: std::slice::Iter<'a, Piece>,
    /// What is left of the one that is being read.
    piece: Piece,
    /// Read, and not yet given out.
    bytes: Vec<u8>,
    /// Of those bytes.
    link: Link,
}

impl<'a> Segments<'a> {
    pub fn new(file: &'a File, pieces: &'a [Piece]) -> Self {
        let piece = Piece { bytes: 0..0, link: Link::Apart, reference: 0 };
        Self { file, pieces: pieces.iter(), piece, bytes: Vec::new(), link: Link::Direct }
    }

    /// A loss that no point follows gives a segment with no bytes.
    pub fn next(&mut self) -> Result<Option<Segment>> {
        while !self.skip_to_sync_point()? {
            self.bytes.clear();
            let is_lost = self.link == Link::AfterLoss;
            match self.pieces.next() {
                Some(piece) => {
                    self.piece = piece.clone();
                    self.link = if is_lost { Link::AfterLoss } else { piece.link };
                }
                None => return Ok(is_lost.then(|| self.take(0))),
            }
        }
        let end = self.find_sync_point(PSB.len(), MAX_SEGMENT_BYTES)?;
        Ok(Some(self.take(end.unwrap_or(self.bytes.len()))))
    }

    fn take(&mut self, length: usize) -> Segment {
        let link = std::mem::replace(&mut self.link, Link::Direct);
        Segment { bytes: self.bytes.drain(..length).collect(), link, reference: self.piece.reference }
    }

    /// False if the unbroken bytes end first.
    fn skip_to_sync_point(&mut self) -> Result<bool> {
        loop {
            let limit = self.bytes.len() + READ_BYTES as usize;
            let found = self.find_sync_point(0, limit)?;
            let has_ended = self.bytes.len() < limit;
            let kept = if has_ended { 0 } else { 2 * PSB.len() };
            let skipped = found.unwrap_or(self.bytes.len() - kept);
            // A snapshot begins anywhere, and a ring may begin with padding.
            if self.bytes.drain(..skipped).any(|byte| byte != 0) && self.link == Link::Direct {
                self.link = Link::AfterLoss;
            }
            if found.is_some() || has_ended {
                return Ok(found.is_some());
            }
        }
    }

    /// Reads on until there is one at `from` or later, or there are `limit` bytes, or the unbroken bytes end.
    fn find_sync_point(&mut self, mut from: usize, limit: usize) -> Result<Option<usize>> {
        loop {
            let found = next_sync_point(&self.bytes[from..]).map(|offset| from + offset);
            let is_certain = found.is_some_and(|start| start + PSB.len() + 2 <= self.bytes.len());
            from = found.unwrap_or(self.bytes.len().saturating_sub(PSB.len()).max(from));
            if is_certain || self.bytes.len() >= limit || !self.read_more()? {
                return Ok(found);
            }
        }
    }

    fn read_more(&mut self) -> Result<bool> {
        while self.piece.bytes.is_empty() {
            match self.pieces.as_slice() {
                [next, rest @ ..] if next.link == Link::Direct => {
                    (self.piece, self.pieces) = (next.clone(), rest.iter())
                }
                _ => return Ok(false),
            }
        }
        let (old_length, left) = (self.bytes.len(), &mut self.piece.bytes);
        let length = READ_BYTES.min(left.end - left.start);
        self.bytes.resize(old_length + length as usize, 0);
        self.file.read_exact_at(&mut self.bytes[old_length..], left.start)?;
        left.start += length;
        Ok(true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::io::Write;

    /// The lengths and links of the segments, for pieces that end at these offsets.
    fn cut(bytes: &[u8], ends: &[(usize, Link)]) -> Vec<(usize, Link)> {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(bytes).unwrap();
        let mut start = 0;
        let piece = |&(end, link): &(usize, Link)| Piece {
            bytes: std::mem::replace(&mut start, end as u64)..end as u64,
            link,
            reference: 0,
        };
        let pieces: Vec<Piece> = ends.iter().map(piece).collect();
        let mut segments = Segments::new(&file, &pieces);
        std::iter::from_fn(|| segments.next().unwrap()).map(|it| (it.bytes.len(), it.link)).collect()
    }

    #[test]
    fn the_cuts_do_not_depend_on_where_pieces_end() {
        let bytes = [b"\x07\x07\x07".as_slice(), &PSB, b"\x02\x23\x2d\x02\x82", &PSB, b"\x02\x23"].concat();
        for middle in 0..=bytes.len() {
            let found = cut(&bytes, &[(middle, Link::Apart), (bytes.len(), Link::Direct)]);
            assert_eq!(found, [(21, Link::Apart), (18, Link::Direct)], "cut at {middle}");
        }
    }

    #[test]
    fn a_point_is_found_after_any_amount_of_damage() {
        for damage in (0..40).flat_map(|more| [1, 2].map(|reads| reads * READ_BYTES as usize - 20 + more)) {
            let bytes = [&vec![0xff; damage], PSB.as_slice(), b"\x02\x23"].concat();
            assert_eq!(cut(&bytes, &[(bytes.len(), Link::Direct)]), [(18, Link::AfterLoss)]);
        }
    }

    #[test]
    fn a_loss_at_the_end_is_reported() {
        let found = cut(&PSB, &[(16, Link::Direct), (16, Link::AfterLoss)]);
        assert_eq!(found[1..], [(0, Link::AfterLoss)]);
    }
}
