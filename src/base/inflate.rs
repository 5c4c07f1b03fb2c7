//! Decompresses zlib data (RFC 1950 and 1951) for the handler, which may reach no code that can panic.

const MAX_CODE_BITS: usize = 15;
const END_OF_BLOCK: usize = 256;
const LITERAL_SYMBOLS: usize = 288;
const DISTANCE_SYMBOLS: usize = 32;

/// None unless the data is well formed and fills `output` exactly. The checksum is not compared.
pub fn inflate(zlib: &[u8], output: &mut [u8]) -> Option<()> {
    const DEFLATE: u8 = 8;
    const HAS_DICTIONARY: u8 = 0x20;
    let [method, flags, input @ ..] = zlib else { return None };
    (method & 0x0f == DEFLATE && flags & HAS_DICTIONARY == 0).then_some(())?;
    let (mut bits, mut filled) = (Bits { input, held: 0, count: 0 }, 0);
    loop {
        let is_last = bits.take(1)? == 1;
        filled = match bits.take(2)? {
            0 => copy_stored(&mut bits, output, filled)?,
            kind @ (1 | 2) => {
                let [literals, distances] = if kind == 1 { fixed_codes() } else { read_codes(&mut bits) }?;
                decode_block(&mut bits, &literals, &distances, output, filled)?
            }
            _ => return None,
        };
        if is_last {
            return (filled == output.len()).then_some(());
        }
    }
}

/// The input, lowest bit first. Between calls it holds less than a byte.
struct Bits<'a> {
    input: &'a [u8],
    held: usize,
    count: usize,
}

impl Bits<'_> {
    /// Up to 16 bits.
    #[inline]
    fn take(&mut self, count: usize) -> Option<usize> {
        while self.count < count {
            let (&byte, rest) = self.input.split_first()?;
            self.held |= usize::from(byte) << self.count;
            (self.input, self.count) = (rest, self.count + 8);
        }
        let value = self.held & ((1 << count) - 1);
        (self.held, self.count) = (self.held >> count, self.count - count);
        Some(value)
    }
}

/// A canonical Huffman code.
struct Code {
    /// How many codes have 1 bit, 2 bits and so on.
    counts: [u16; MAX_CODE_BITS],
    /// In the order of their codes.
    symbols: [u16; LITERAL_SYMBOLS],
}

impl Code {
    /// From each symbol's length in bits, which is 0 for one that is not used.
    fn new(lengths: &[u8]) -> Option<Self> {
        let mut code = Self { counts: [0; MAX_CODE_BITS], symbols: [0; LITERAL_SYMBOLS] };
        let mut slots = code.symbols.iter_mut();
        for (count, length) in code.counts.iter_mut().zip(1..=u8::MAX) {
            for (symbol, _) in lengths.iter().enumerate().filter(|&(_, &it)| it == length) {
                *slots.next()? = symbol as u16;
                *count += 1;
            }
        }
        Some(code)
    }

    #[inline]
    fn read(&self, bits: &mut Bits) -> Option<usize> {
        // `rank` is the place of the bits so far among all patterns of that length that begin with no shorter code.
        let (mut rank, mut shorter) = (0, 0);
        for count in self.counts.iter().map(|&count| usize::from(count)) {
            rank = 2 * rank + bits.take(1)?;
            if rank < count {
                return self.symbols.get(shorter + rank).map(|&symbol| symbol.into());
            }
            (rank, shorter) = (rank - count, shorter + count);
        }
        None
    }
}

/// The code for literals and lengths, and that for distances.
fn fixed_codes() -> Option<[Code; 2]> {
    let lengths: [u8; LITERAL_SYMBOLS] = core::array::from_fn(|symbol| match symbol {
        144..256 => 9,
        256..280 => 7,
        _ => 8,
    });
    Some([Code::new(&lengths)?, Code::new(&[5; DISTANCE_SYMBOLS])?])
}

/// The same two, for a block that describes them with a third.
fn read_codes(bits: &mut Bits) -> Option<[Code; 2]> {
    const ORDER: [usize; 19] = [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];
    let (literals, distances) = (257 + bits.take(5)?, 1 + bits.take(5)?);
    let mut third = [0; ORDER.len()];
    for &symbol in ORDER.iter().take(4 + bits.take(4)?) {
        *third.get_mut(symbol)? = bits.take(3)? as u8;
    }
    let third = Code::new(&third)?;
    let mut lengths = [0; LITERAL_SYMBOLS + DISTANCE_SYMBOLS];
    let (lengths, mut known) = (lengths.get_mut(..literals + distances)?, 0_usize);
    while known < lengths.len() {
        let (length, times) = match third.read(bits)? {
            16 => (*lengths.get(known.checked_sub(1)?)?, 3 + bits.take(2)?),
            17 => (0, 3 + bits.take(3)?),
            18 => (0, 11 + bits.take(7)?),
            length => (length as u8, 1),
        };
        lengths.get_mut(known..known + times)?.fill(length);
        known += times;
    }
    let (literals, distances) = lengths.split_at_checked(literals)?;
    Some([Code::new(literals)?, Code::new(distances)?])
}

/// Returns how much of `output` is filled after the block.
fn copy_stored(bits: &mut Bits, output: &mut [u8], filled: usize) -> Option<usize> {
    (bits.held, bits.count) = (0, 0);
    let length = bits.take(16)?;
    (bits.take(16)? == length ^ 0xffff).then_some(())?;
    output.get_mut(filled..)?.get_mut(..length)?.copy_from_slice(bits.input.get(..length)?);
    bits.input = bits.input.get(length..)?;
    Some(filled + length)
}

/// Returns how much of `output` is filled after the block.
fn decode_block(
    bits: &mut Bits,
    literals: &Code,
    distances: &Code,
    output: &mut [u8],
    mut filled: usize,
) -> Option<usize> {
    loop {
        let length = match literals.read(bits)? {
            literal @ ..END_OF_BLOCK => {
                *output.get_mut(filled)? = literal as u8;
                filled += 1;
                continue;
            }
            END_OF_BLOCK => return Some(filled),
            symbol @ 257..285 => 3 + with_extra_bits::<4>(symbol - 257, bits)?,
            285 => 258,
            _ => return None,
        };
        let distance = 1 + with_extra_bits::<2>(distances.read(bits).filter(|&symbol| symbol < 30)?, bits)?;
        // A match may overlap its own copy, so it goes byte by byte.
        for _ in 0..length {
            *output.get_mut(filled)? = *output.get(filled.checked_sub(distance)?)?;
            filled += 1;
        }
    }
}

/// Symbols come in groups of `GROUP`. From the third group on, each takes one more extra bit.
#[inline]
fn with_extra_bits<const GROUP: usize>(symbol: usize, bits: &mut Bits) -> Option<usize> {
    let Some(extra) = (symbol / GROUP).checked_sub(1) else { return Some(symbol) };
    Some(((GROUP + symbol % GROUP) << extra) + bits.take(extra)?)
}
