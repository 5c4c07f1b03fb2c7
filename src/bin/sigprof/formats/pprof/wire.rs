//! Protobuf fields as slices of the input, so that reading one allocates nothing.

use anyhow::{Context, Result, bail};
use prost::encoding::{WireType, decode_key, decode_varint};

/// A key and a varint.
pub const MAX_HEAD_BYTES: usize = 20;

#[derive(Clone, Copy)]
pub enum Value<'a> {
    Number(u64),
    Bytes(&'a [u8]),
    /// profile.proto has no fields of fixed width.
    Other,
}

/// What comes before a field's bytes.
pub struct Head {
    pub field: u32,
    pub bytes_to_follow: u64,
    value: Value<'static>,
}

impl Head {
    /// None if it is cut off, or is no field.
    #[inline]
    pub fn decode(input: &mut &[u8]) -> Option<Self> {
        let (field, wire_type) = decode_key(input).ok()?;
        let (value, bytes_to_follow) = match wire_type {
            WireType::Varint => (Value::Number(decode_varint(input).ok()?), 0),
            WireType::LengthDelimited => (Value::Bytes(&[]), decode_varint(input).ok()?),
            WireType::SixtyFourBit => (Value::Other, 8),
            WireType::ThirtyTwoBit => (Value::Other, 4),
            WireType::StartGroup | WireType::EndGroup => return None,
        };
        Some(Self { field, bytes_to_follow, value })
    }

    #[inline]
    pub fn with<'a>(&self, bytes: &'a [u8]) -> Value<'a> {
        if let Value::Bytes(_) = self.value { Value::Bytes(bytes) } else { self.value }
    }
}

#[inline]
pub fn next_field<'a>(input: &mut &'a [u8]) -> Option<(u32, Value<'a>)> {
    let head = Head::decode(input)?;
    let bytes = input.split_off(..usize::try_from(head.bytes_to_follow).ok()?)?;
    Some((head.field, head.with(bytes)))
}

impl<'a> Value<'a> {
    pub fn number(self) -> Result<u64> {
        let Self::Number(number) = self else { bail!("a field should be a number") };
        Ok(number)
    }

    pub fn bytes(self) -> Result<&'a [u8]> {
        let Self::Bytes(bytes) = self else { bail!("a field should be a message or a string") };
        Ok(bytes)
    }

    pub fn message<M: prost::Message + Default>(self) -> Result<M> {
        M::decode(self.bytes()?).ok().context("a message is malformed")
    }

    /// The numbers of a repeated field, packed or not.
    #[inline]
    pub fn each_number(self, mut take: impl FnMut(u64) -> Result<()>) -> Result<()> {
        let Self::Bytes(mut packed) = self else { return take(self.number()?) };
        loop {
            // Most ids take one to three bytes, and the general decoder is several times slower.
            let low = |byte: u8| u64::from(byte & 0x7f);
            let number;
            (number, packed) = match *packed {
                [] => return Ok(()),
                [a @ ..0x80, ref rest @ ..] => (low(a), rest),
                [a, b @ ..0x80, ref rest @ ..] => (low(a) | low(b) << 7, rest),
                [a, b, c @ ..0x80, ref rest @ ..] => (low(a) | low(b) << 7 | low(c) << 14, rest),
                _ => (decode_varint(&mut packed).ok().context("a number is malformed")?, packed),
            };
            take(number)?;
        }
    }
}
