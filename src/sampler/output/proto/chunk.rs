//! Protobuf encoding into a fixed buffer, with room around it for a gzip member of one stored block.

use crate::base::crc;
use crate::base::event::Weight;
use crate::base::pprof::{PRIVATE, line, profile};

/// The most that a stored block holds.
const CAPACITY: usize = u16::MAX as usize;
pub const GZIP_HEAD_BYTES: usize = 15;
pub const GZIP_TAIL_BYTES: usize = 8;
const VARINT: u32 = 0;
const DELIMITED: u32 = 2;
const WIDE_BYTES: usize = 8;
/// The tag, the length and the contents of a private field that holds a guard.
const GUARD_BYTES: usize = 7;
pub const LEAST_PADDING_BYTES: usize = 4;
pub const PAIR_BYTES: usize = 2 * WIDE_BYTES;
/// It has up to three pairs.
pub const VALUES_CELL_BYTES: usize = 3 * PAIR_BYTES + GUARD_BYTES;
pub const TOTALS_CELL_BYTES: usize = PAIR_BYTES + GUARD_BYTES + 2 + 4;
const NARROW_BYTES: usize = 5;
pub const LINE_CELL_BYTES: usize = 2 * (1 + NARROW_BYTES) + GUARD_BYTES;

/// All zeros is empty. It has room for a page and then the deepest stack.
pub struct Chunk {
    length: usize,
    bytes: [u8; GZIP_HEAD_BYTES + CAPACITY + GZIP_TAIL_BYTES],
}

/// A varint that is padded to `N` bytes.
pub fn padded<const N: usize>(value: u64) -> [u8; N] {
    core::array::from_fn(|index| (value >> (7 * index)) as u8 & 0x7f | if index + 1 < N { 0x80 } else { 0 })
}

pub fn varint_bytes(value: u64) -> usize {
    (value | 1).ilog2() as usize / 7 + 1
}

/// These bytes and a guard. One cell can overwrite another with no change to any checksum.
fn fill_cell(cell: &mut [u8], contents: impl Iterator<Item = u8>) {
    let bytes = contents.chain(padded::<2>((PRIVATE << 3 | DELIMITED).into())).chain([4]);
    cell.iter_mut().zip(bytes).for_each(|(slot, byte)| *slot = byte);
    if let Some((guarded, guard)) = cell.split_last_chunk_mut() {
        *guard = crc::guard(guarded);
    }
}

fn cell<const N: usize>(contents: impl Iterator<Item = u8>) -> [u8; N] {
    let mut cell = [0; N];
    fill_cell(&mut cell, contents);
    cell
}

/// The contents of a sample's packed values.
pub fn values_cell<'a>(pairs: &[Weight], room: &'a mut [u8; VALUES_CELL_BYTES]) -> &'a [u8] {
    let values = pairs
        .iter()
        .flat_map(|pair| [pair.samples, pair.value])
        .map(|value| value.min((1 << (7 * WIDE_BYTES)) - 1));
    let cell = room.get_mut(..pairs.len() * PAIR_BYTES + GUARD_BYTES).unwrap_or_default();
    fill_cell(cell, values.flat_map(padded::<WIDE_BYTES>));
    cell
}

/// The value of the duration's field, and then two private fields.
pub fn totals_cell(duration_ns: u64, recorded_us: u64, errno: u64) -> [u8; TOTALS_CELL_BYTES] {
    let tag = |field: u32| padded::<2>((field << 3 | VARINT).into()).into_iter();
    let recorded = tag(profile::RECORDED_MICROSECONDS).chain(padded::<WIDE_BYTES>(recorded_us));
    let error = tag(profile::WRITE_ERROR).chain(padded::<2>(errno));
    cell(padded::<WIDE_BYTES>(duration_ns).into_iter().chain(recorded).chain(error))
}

/// The contents of a location's line.
pub fn line_cell(function: u64, number: u32) -> [u8; LINE_CELL_BYTES] {
    let field =
        |field: u32, value| [(field << 3 | VARINT) as u8].into_iter().chain(padded::<NARROW_BYTES>(value));
    cell(field(line::FUNCTION, function).chain(field(line::NUMBER, number.into())))
}

/// The CPU time in what `totals_cell` made. None if samples were lost.
pub fn recorded_in(cell: &[u8; TOTALS_CELL_BYTES]) -> Option<u64> {
    let unpadded = |bytes: &[u8]| {
        bytes.iter().take(WIDE_BYTES).rev().fold(0, |value, byte| value << 7 | u64::from(byte & 0x7f))
    };
    let recorded_us = unpadded(&cell[WIDE_BYTES + 2..]);
    (*cell == totals_cell(unpadded(cell), recorded_us, 0)).then_some(recorded_us)
}

impl Chunk {
    pub fn len(&self) -> usize {
        self.length
    }

    pub fn clear(&mut self) {
        self.length = 0;
    }

    fn put_at(&mut self, index: usize, bytes: &[u8]) {
        self.bytes.iter_mut().skip(index).zip(bytes).for_each(|(slot, byte)| *slot = *byte);
    }

    pub fn raw(&mut self, bytes: &[u8]) {
        self.put_at(GZIP_HEAD_BYTES + self.length, bytes);
        self.length = (self.length + bytes.len()).min(CAPACITY);
    }

    pub fn varint(&mut self, mut value: u64) {
        while value >= 0x80 {
            self.raw(&[value as u8 | 0x80]);
            value >>= 7;
        }
        self.raw(&[value as u8]);
    }

    /// The value is for the caller to add.
    pub fn begin_number(&mut self, field: u32) {
        self.varint((field << 3 | VARINT).into());
    }

    pub fn number(&mut self, field: u32, value: u64) {
        self.begin_number(field);
        self.varint(value);
    }

    /// The contents are for the caller to add.
    pub fn begin_delimited(&mut self, field: u32, length: usize) {
        self.varint((field << 3 | DELIMITED).into());
        self.varint(length as u64);
    }

    /// `N` bytes hold its length: 1 will do for 127 bytes, and 3 for any.
    pub fn message<const N: usize>(&mut self, field: u32, fill: impl FnOnce(&mut Self)) {
        self.varint((field << 3 | DELIMITED).into());
        let at = self.length;
        self.raw(&[0; N]);
        fill(self);
        self.put_at(GZIP_HEAD_BYTES + at, &padded::<N>(self.length.wrapping_sub(at + N) as u64));
    }

    /// A short message of numbers.
    pub fn numbers(&mut self, field: u32, numbers: &[(u32, u64)]) {
        self.message::<1>(field, |chunk| {
            numbers.iter().for_each(|&(field, value)| chunk.number(field, value))
        });
    }

    /// Adds a private field of this many bytes.
    pub fn pad(&mut self, bytes: usize) {
        self.message::<2>(PRIVATE, |chunk| (LEAST_PADDING_BYTES..bytes).for_each(|_| chunk.raw(&[0])));
    }

    /// The bytes for the file.
    pub fn framed(&mut self, is_gzip: bool) -> &[u8] {
        let (length, end) = (self.length, GZIP_HEAD_BYTES + self.length);
        if !is_gzip {
            return self.bytes.get(GZIP_HEAD_BYTES..end).unwrap_or_default();
        }
        let [low, high] = (length as u16).to_le_bytes();
        self.put_at(0, &[0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 3, 1, low, high, !low, !high]);
        let checksum = crc::checksum(self.bytes.get(GZIP_HEAD_BYTES..end).unwrap_or_default());
        self.put_at(end, &(u64::from(checksum) | (length as u64) << 32).to_le_bytes());
        self.bytes.get(..end + GZIP_TAIL_BYTES).unwrap_or_default()
    }
}
