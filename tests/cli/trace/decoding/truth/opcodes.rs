//! Tells the branches of x86-64 apart by their first bytes.

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Plain,
    Conditional { length: u8 },
    Jump,
    IndirectJump,
    Call,
    IndirectCall,
    Return,
    Syscall,
}

pub fn classify(code: &[u8]) -> Kind {
    // Segments (0x3e is also `notrack`), sizes, lock, `bnd`, `rep`, and REX.
    let is_prefix = |byte: &&u8| matches!(byte, 0x26 | 0x2e | 0x36 | 0x3e | 0x64..=0x67 | 0xf0 | 0xf2 | 0xf3 | 0x40..=0x4f);
    let prefixes = code.iter().take_while(is_prefix).count();
    match code[prefixes..] {
        [0x70..=0x7f | 0xe0..=0xe3, ..] => Kind::Conditional { length: prefixes as u8 + 2 },
        [0x0f, 0x80..=0x8f, ..] => Kind::Conditional { length: prefixes as u8 + 6 },
        [0xe9 | 0xeb, ..] => Kind::Jump,
        [0xe8, ..] => Kind::Call,
        [0xc2 | 0xc3, ..] => Kind::Return,
        [0x0f, 0x05, ..] => Kind::Syscall,
        [0xff, operand, ..] if operand >> 3 & 7 == 2 => Kind::IndirectCall,
        [0xff, operand, ..] if operand >> 3 & 7 == 4 => Kind::IndirectJump,
        _ => Kind::Plain,
    }
}
