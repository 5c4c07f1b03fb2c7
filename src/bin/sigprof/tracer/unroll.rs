//! From a ring that overwrites itself to a trace that begins at a synchronisation point.
//!
//! Its head is only where the next byte would go, and does not count the laps. But the kernel hands out a ring of
//! zeros, and the CPU never pads for long. So a ring has wrapped if its end has been written to.

use crate::perf::intel_pt::next_sync_point;

const TELLING_BYTES: usize = 4096;

#[derive(Debug, PartialEq)]
pub struct Unrolled {
    pub bytes: Vec<u8>,
    pub has_wrapped: bool,
}

pub fn unroll(ring: &[u8], head: u64) -> Unrolled {
    let (newer, older) = ring.split_at((head % ring.len() as u64) as usize);
    let has_wrapped = older.iter().rev().take(TELLING_BYTES).any(|&byte| byte != 0);
    let mut bytes = if has_wrapped { [older, newer].concat() } else { newer.to_vec() };
    bytes.drain(..next_sync_point(&bytes).unwrap_or(bytes.len()));
    Unrolled { bytes, has_wrapped }
}

#[cfg(test)]
mod tests;
