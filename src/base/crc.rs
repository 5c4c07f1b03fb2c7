//! gzip's checksum.

const TABLE: [u32; 256] = {
    let mut table = [0; 256];
    let mut step = 0;
    while step < 256 * 8 {
        let value = if step % 8 == 0 { (step / 8) as u32 } else { table[step / 8] };
        table[step / 8] = (value >> 1) ^ if value & 1 == 1 { 0xedb8_8320 } else { 0 };
        step += 1;
    }
    table
};

fn remainder(start: u32, bytes: &[u8]) -> u32 {
    bytes.iter().fold(start, |value, &byte| (value >> 8) ^ TABLE[usize::from(value as u8 ^ byte)])
}

pub fn checksum(bytes: &[u8]) -> u32 {
    extended(0, bytes)
}

/// The checksum of what had `checksum`, and then these bytes.
pub fn extended(checksum: u32, bytes: &[u8]) -> u32 {
    !remainder(!checksum, bytes)
}

/// Four bytes to follow these. Any bytes of one length, with their guard, count the same in a checksum.
pub fn guard(bytes: &[u8]) -> [u8; 4] {
    remainder(0, bytes).to_le_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn matches_the_standard_check_value() {
        assert_eq!(checksum(b"123456789"), 0xcbf4_3926);
    }

    #[test]
    fn guarded_bytes_can_be_exchanged() {
        let around = |cell: &[u8]| checksum(&[b"before", cell, &guard(cell), b"after"].concat());
        assert_eq!(around(b"one cell"), around(b"another!"));
        assert_ne!(around(b"one cell"), around(b"a longer cell"));
    }
}
