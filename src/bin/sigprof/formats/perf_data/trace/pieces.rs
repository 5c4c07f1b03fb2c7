//! Joins the AUXTRACE records of one ring: without their padding and their overlaps, and with their losses.

use crate::perf::intel_pt::{PSB, next_sync_point};
use crate::trace::recording::{Link, Piece};
use anyhow::Result;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;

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

/// For a ring that was emptied as it filled. `losses` are the positions, sorted, at which it was full.
pub fn of_stream(chunks: &[Chunk], losses: &[u64]) -> Vec<Piece> {
    let (mut pieces, mut losses, mut link) = (Vec::new(), losses.iter().copied().peekable(), Link::Direct);
    for (index, chunk) in chunks.iter().enumerate() {
        let (mut bytes, reference) = (chunk.bytes.clone(), chunk.reference);
        let length = bytes.end - bytes.start;
        let to_next = chunks.get(index + 1).and_then(|next| next.position.checked_sub(chunk.position));
        let length =
            to_next.filter(|it| (length.saturating_sub(PADDING)..length).contains(it)).unwrap_or(length);
        bytes.end = bytes.start + length;
        while let Some(loss) = losses.next_if(|&loss| loss <= chunk.position.saturating_add(length)) {
            let cut = chunk.bytes.start + loss.saturating_sub(chunk.position);
            pieces.push(Piece { bytes: bytes.start..cut, link, reference });
            (bytes.start, link) = (cut, Link::AfterLoss);
        }
        pieces.push(Piece { bytes, link, reference });
        link = if to_next.is_some_and(|distance| distance > length) { Link::AfterLoss } else { Link::Direct };
    }
    pieces
}

/// Each is the whole ring at some moment, so it may begin with what the one before ends with.
pub fn of_snapshots(file: &File, chunks: &[Chunk]) -> Result<Vec<Piece>> {
    let mut pieces = Vec::<Piece>::new();
    for chunk in chunks {
        let mut piece = Piece { bytes: chunk.bytes.clone(), link: Link::Apart, reference: chunk.reference };
        if let Some(last) = pieces.last_mut()
            && let Some((start, again)) = shared_point(file, &last.bytes, &piece.bytes)?
        {
            (last.bytes.end, piece.bytes.start, piece.link) = (start, again, Link::Direct);
        }
        pieces.push(piece);
    }
    Ok(pieces)
}

fn read(file: &File, range: Range<u64>) -> Result<Vec<u8>> {
    let mut bytes = vec![0; (range.end - range.start) as usize];
    file.read_exact_at(&mut bytes, range.start)?;
    Ok(bytes)
}

/// Where the last synchronisation point of `old` is, in it and in `new`, if `new` begins before it.
fn shared_point(file: &File, old: &Range<u64>, new: &Range<u64>) -> Result<Option<(u64, u64)>> {
    /// The CPU may write its last packets anew.
    const UNSETTLED_BYTES: usize = 32;
    let first = old.start.max(old.end.saturating_sub(TAIL_BYTES));
    let tail = read(file, first..old.end)?;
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
        let bytes = read(file, start..range.end.min(start + SEARCH_BYTES + wanted.len() as u64))?;
        if let Some(offset) = memchr::memmem::find(&bytes, wanted) {
            return Ok(Some(start + offset as u64));
        }
    }
    Ok(None)
}
