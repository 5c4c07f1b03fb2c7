//! From an instruction's offset to its line. An instruction that has no line counts for the one before it.

/// The table of 3.10 has pairs: how many bytes of code, and how the line changes.
pub fn line_in_pairs(mut table: impl Iterator<Item = u8>, mut line: i32, offset: u32) -> i32 {
    const NO_LINE: i8 = -128;
    let mut end = 0_u32;
    while let Some((bytes, change)) = table.next().zip(table.next()).filter(|_| end <= offset) {
        end = end.saturating_add(bytes.into());
        line = line.wrapping_add(if change as i8 == NO_LINE { 0 } else { (change as i8).into() });
    }
    line
}

/// Since 3.11 it has locations. Only the first byte of each has its top bit set, and gives its form and its length in instructions.
pub fn line_in_locations(mut table: impl Iterator<Item = u8>, mut line: i32, offset: u32) -> i32 {
    let mut end = 0_u32;
    while let Some(first) = table.find(|byte| byte & 0x80 != 0).filter(|_| end <= offset) {
        end = end.saturating_add(2 * (u32::from(first & 7) + 1));
        line = line.wrapping_add(match first >> 3 & 15 {
            form @ 10..=12 => i32::from(form - 10),
            13 | 14 => signed_number(&mut table),
            _ => 0,
        });
    }
    line
}

/// Six bits a byte, the lowest first, and the sign in the lowest of all.
fn signed_number(table: &mut impl Iterator<Item = u8>) -> i32 {
    let (mut number, mut shift) = (0_u32, 0_u32);
    for byte in table {
        (number, shift) = (number | u32::from(byte & 63).wrapping_shl(shift), shift.wrapping_add(6));
        if byte & 64 == 0 {
            break;
        }
    }
    if number & 1 == 0 { (number >> 1) as i32 } else { -((number >> 1) as i32) }
}
