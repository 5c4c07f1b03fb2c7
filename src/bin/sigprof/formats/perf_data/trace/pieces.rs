//! Joins the AUXTRACE records of one ring: without their padding and their overlaps, and with their losses.

use crate::perf::intel_pt::{PSB, next_sync_point};
use crate::trace::recording::{Link, Piece, read_range};
use anyhow::Result;
use std::fs::File;
use std::ops::Range;

/// perf fills a record up to a whole word.
const PADDING: u64 = 7;
/// How far from a snapshot's end its last synchronisation point is looked for.
const TAIL_BYTES: u64 = 256 << 10;
/// So many equal bytes are taken for the same packets.
const TELLING_BYTES: usize = 96;
const SEARCH_BYTES: u64 = 1 << 20;

/// The payload of one record.
pub struct Chunk {
    /// In the file.
    pub bytes: Range<u64>,
    /// Among all that has gone through the ring.
    pub position: u64,
    pub reference: u64,
}

impl Chunk {
    /// Without its padding, if `next` follows it directly.
    fn length_up_to(&self, next: &Self) -> Option<u64> {
        let (length, distance) =
            (self.bytes.end - self.bytes.start, next.position.checked_sub(self.position)?);
        (length.saturating_sub(PADDING)..=length).contains(&distance).then_some(distance)
    }
}

/// For a ring that was emptied as it filled. `losses` are the positions, sorted, at which it was full.
pub fn of_stream(chunks: &[Chunk], losses: &[u64]) -> Vec<Piece> {
    let (mut pieces, mut losses, mut link) = (Vec::new(), losses.iter().copied().peekable(), Link::Direct);
    for (index, chunk) in chunks.iter().enumerate() {
        let (next, reference) = (chunks.get(index + 1), chunk.reference);
        let length =
            next.and_then(|next| chunk.length_up_to(next)).unwrap_or(chunk.bytes.end - chunk.bytes.start);
        let mut bytes = chunk.bytes.start..chunk.bytes.start + length;
        while let Some(loss) = losses.next_if(|&loss| loss <= chunk.position.saturating_add(length)) {
            let cut = chunk.bytes.start + loss.saturating_sub(chunk.position);
            pieces.push(Piece { bytes: bytes.start..cut, link, reference });
            (bytes.start, link) = (cut, Link::AfterLoss);
        }
        pieces.push(Piece { bytes, link, reference });
        let has_hole = next.is_some_and(|next| next.position.saturating_sub(chunk.position) > length);
        link = if has_hole { Link::AfterLoss } else { Link::Direct };
    }
    pieces
}

/// Each is the whole ring at some moment, so it may begin with what the one before ends with.
/// But until the ring has wrapped, perf writes only what is new.
pub fn of_snapshots(file: &File, chunks: &[Chunk]) -> Result<Vec<Piece>> {
    let mut pieces = Vec::<Piece>::new();
    for (index, chunk) in chunks.iter().enumerate() {
        let mut piece = Piece { bytes: chunk.bytes.clone(), link: Link::Apart, reference: chunk.reference };
        if let Some(last) = pieces.last_mut()
            && let Some((start, again)) = shared_point(file, &last.bytes, &piece.bytes)?
        {
            (last.bytes.end, piece.bytes.start, piece.link) = (start, again, Link::Direct);
        } else if let Some(last) = pieces.last_mut()
            && let Some(length) = chunks[index - 1].length_up_to(chunk)
        {
            last.bytes.end = (chunks[index - 1].bytes.start + length).max(last.bytes.start);
            piece.link = Link::Direct;
        }
        pieces.push(piece);
    }
    Ok(pieces)
}

/// Where the last synchronisation point of `old` is, in it and in `new`, if `new` begins before it.
fn shared_point(file: &File, old: &Range<u64>, new: &Range<u64>) -> Result<Option<(u64, u64)>> {
    /// The CPU may write its last packets anew.
    const UNSETTLED_BYTES: usize = 32;
    let first = old.start.max(old.end.saturating_sub(TAIL_BYTES));
    let tail = read_range(file, first..old.end)?;
    let after = |&start: &usize| Some(start + 1 + next_sync_point(&tail[start + 1..])?);
    let Some(point) = std::iter::successors(next_sync_point(&tail), after).last() else { return Ok(None) };
    // Only a whole header, with its time, tells one point from another. If it is cut, what precedes it must do.
    let end = tail.len().saturating_sub(UNSETTLED_BYTES).max(point + PSB.len());
    let start = point.min(end.saturating_sub(TELLING_BYTES));
    let found = find(file, new, &tail[start..end])?;
    Ok(found.map(|again| (first + point as u64, again + (point - start) as u64)))
}

fn find(file: &File, range: &Range<u64>, wanted: &[u8]) -> Result<Option<u64>> {
    for start in range.clone().step_by(SEARCH_BYTES as usize) {
        let bytes = read_range(file, start..range.end.min(start + SEARCH_BYTES + wanted.len() as u64))?;
        if let Some(offset) = memchr::memmem::find(&bytes, wanted) {
            return Ok(Some(start + offset as u64));
        }
    }
    Ok(None)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn snapshots_of_a_ring_that_has_not_wrapped_are_joined() {
        let file = tempfile::tempfile().unwrap();
        file.set_len(400).unwrap();
        let chunks = [(0..104, 0), (200..304, 101), (304..400, 50)];
        let chunks = chunks.map(|(bytes, position)| Chunk { bytes, position, reference: 0 });
        let pieces = of_snapshots(&file, &chunks).unwrap().into_iter().map(|piece| (piece.bytes, piece.link));
        assert_eq!(
            Vec::from_iter(pieces),
            [(0..101, Link::Apart), (200..304, Link::Direct), (304..400, Link::Apart)]
        );
    }
}
