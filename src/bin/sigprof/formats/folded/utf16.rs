//! Lines of text in UTF-16, which is what `>` writes in Windows PowerShell.

use crate::formats::limits;
use crate::formats::source::Source;
use anyhow::Result;

pub type ByteOrder = fn([u8; 2]) -> u16;

/// From the byte order mark.
pub fn byte_order(start: &[u8]) -> Option<ByteOrder> {
    match start {
        [0xff, 0xfe, ..] => Some(u16::from_le_bytes),
        [0xfe, 0xff, ..] => Some(u16::from_be_bytes),
        _ => None,
    }
}

/// In UTF-8, with its ending. Empty at the end of the input.
pub fn line(source: &mut Source, order: ByteOrder) -> Result<String> {
    let mut units = Vec::new();
    while !matches!(units.last(), Some(0x0a | 0x0d)) {
        match *source.peek(2)? {
            [first, second, ..] => units.push(order([first, second])),
            [_] => {
                source.tear();
                break;
            }
            [] => break,
        }
        source.take(2);
        limits::check_record(2 * units.len() as u64)?;
    }
    Ok(String::from_utf16_lossy(&units))
}
