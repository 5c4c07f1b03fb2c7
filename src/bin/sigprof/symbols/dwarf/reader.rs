//! The reader that all DWARF is parsed through. It guards against two things that the parsers do not.

use crate::symbols::elf::Bytes;
use addr2line::gimli::{self, ReaderOffsetId, Result, RunTimeEndian};
use std::borrow::Cow;
use std::ops::Range;
use std::rc::Rc;

/// Inlined calls are parsed by recursion. This is enough for over a thousand levels.
const MAX_STACK_BYTES: usize = 1 << 20;

#[derive(Clone, Debug)]
pub struct Reader<'a> {
    bytes: Bytes<'a>,
    stack_limit: usize,
    /// Set where the address 0 means dropped code, with the stretches of memory that are exempt.
    exempt: Option<Rc<[Range<usize>]>>,
}

impl<'a> Reader<'a> {
    pub fn new(bytes: Bytes<'a>) -> Self {
        Self { bytes, stack_limit: stack_position().saturating_sub(MAX_STACK_BYTES), exempt: None }
    }

    /// A function that the linker dropped stays described, at address 0. There a long one would cover real
    /// code of a position-independent file, and lend it a name and lines. So this reads 0 as the mark that
    /// DWARF has for such code, except at the offsets in `exempt`, which are sorted.
    pub fn hiding_dropped_code(self, exempt: impl IntoIterator<Item = Range<usize>>) -> Self {
        let start = self.position();
        let exempt = exempt.into_iter().map(|range| start + range.start..start + range.end);
        Self { exempt: Some(exempt.collect()), ..self }
    }

    pub fn slice(&self) -> &'a [u8] {
        self.bytes.slice()
    }

    fn position(&self) -> usize {
        self.slice().as_ptr().addr()
    }
}

fn stack_position() -> usize {
    let local = 0_u8;
    (&raw const local).addr()
}

macro_rules! delegate {
    ($(fn $name:ident(&self $(, $argument:ident: $kind:ty)*) -> $output:ty;)*
     ---
     $(fn $mut_name:ident(&mut self $(, $mut_argument:ident: $mut_kind:ty)*) -> $mut_output:ty;)*) => {
        $(fn $name(&self $(, $argument: $kind)*) -> $output {
            gimli::Reader::$name(&self.bytes $(, $argument)*)
        })*
        $(fn $mut_name(&mut self $(, $mut_argument: $mut_kind)*) -> $mut_output {
            gimli::Reader::$mut_name(&mut self.bytes $(, $mut_argument)*)
        })*
    };
}

impl gimli::Reader for Reader<'_> {
    type Endian = RunTimeEndian;
    type Offset = usize;

    delegate! {
        fn endian(&self) -> RunTimeEndian;
        fn len(&self) -> usize;
        fn offset_id(&self) -> ReaderOffsetId;
        fn lookup_offset_id(&self, id: ReaderOffsetId) -> Option<usize>;
        fn find(&self, byte: u8) -> Result<usize>;
        fn to_slice(&self) -> Result<Cow<'_, [u8]>>;
        fn to_string(&self) -> Result<Cow<'_, str>>;
        fn to_string_lossy(&self) -> Result<Cow<'_, str>>;
        ---
        fn empty(&mut self) -> ();
        fn truncate(&mut self, length: usize) -> Result<()>;
        fn skip(&mut self, length: usize) -> Result<()>;
        fn read_slice(&mut self, buffer: &mut [u8]) -> Result<()>;
        fn read_u8(&mut self) -> Result<u8>;
    }

    fn offset_from(&self, base: &Self) -> usize {
        self.position().wrapping_sub(base.position())
    }

    fn split(&mut self, length: usize) -> Result<Self> {
        Ok(Self { bytes: self.bytes.split(length)?, ..self.clone() })
    }

    /// Every entry begins with one.
    fn read_uleb128(&mut self) -> Result<u64> {
        if stack_position() < self.stack_limit {
            return Err(gimli::Error::StackFull);
        }
        self.bytes.read_uleb128()
    }

    fn read_address(&mut self, size: u8) -> Result<u64> {
        let position = self.position();
        let is_dropped = |exempt: &[Range<usize>]| {
            let next = exempt.get(exempt.partition_point(|range| range.end <= position));
            !next.is_some_and(|range| range.contains(&position))
        };
        Ok(match self.bytes.read_address(size)? {
            0 if self.exempt.as_deref().is_some_and(is_dropped) => u64::MAX >> (64 - 8 * size),
            address => address,
        })
    }
}
