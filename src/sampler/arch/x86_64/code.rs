//! The few instructions that the unwinder recognises by their bytes.

/// `mov $15, %rax; syscall`: where a signal handler returns to.
pub const SIGRETURN_CODE: [u8; 9] = [0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05];
/// The offsets of its instructions.
pub const SIGRETURN_STOPS: [u64; 2] = [0, 7];
/// The length of the longest call, without prefixes.
pub const CALL_BYTES: usize = 7;

/// Whether these bytes can end with a call, so that the next address can be a return address.
pub fn ends_with_call(code: &[u8; CALL_BYTES]) -> bool {
    (0..CALL_BYTES).any(|start| {
        let rest = code.get(start..).unwrap_or_default();
        call_length(rest) == Some(rest.len())
    })
}

fn call_length(code: &[u8]) -> Option<usize> {
    match *code {
        [0xe8, ..] => Some(5),
        [0xff, modrm, ref rest @ ..] if modrm >> 3 & 7 == 2 => {
            let (mode, operand) = (modrm >> 6, modrm & 7);
            let has_index = mode != 3 && operand == 4;
            let base = if has_index { rest.first()? & 7 } else { operand };
            let displacement = match (mode, base) {
                (1, _) => 1,
                (2, _) | (0, 5) => 4,
                _ => 0,
            };
            Some(2 + usize::from(has_index) + displacement)
        }
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn knows_each_form_of_call() {
        let padded = |code: &[u8]| {
            let mut bytes = [0x90; CALL_BYTES];
            bytes[CALL_BYTES - code.len()..].copy_from_slice(code);
            bytes
        };
        let calls: [&[u8]; 7] = [
            &[0xe8, 1, 2, 3, 4],
            &[0xff, 0xd2],
            &[0xff, 0x50, 8],
            &[0xff, 0x15, 1, 2, 3, 4],
            &[0xff, 0x14, 0x24],
            &[0xff, 0x14, 0xc5, 1, 2, 3, 4],
            &[0xff, 0x94, 0x24, 1, 2, 3, 4],
        ];
        for call in calls {
            assert!(ends_with_call(&padded(call)), "{call:x?}");
        }
        for other in [&[0xe9, 1, 2, 3, 4][..], &[0xff, 0xe2], &[0xff, 0xd2, 0x90], &[0xc3]] {
            assert!(!ends_with_call(&padded(other)), "{other:x?}");
        }
    }
}
