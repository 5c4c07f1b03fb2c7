//! Reads one `_PyInterpreterFrame`, and checks it against its code object.

use super::interpreter::Interpreter;
use super::memory::{Care, Memory};

/// Values of `owner`. A shim has the last or a higher one.
pub const OWNED_BY_THREAD: u8 = 0;
pub const OWNED_BY_GENERATOR: u8 = 1;
pub const OWNED_BY_INTERPRETER: u8 = 3;
/// Of a `_PyStackRef`.
const TAG_BITS: u64 = 3;

/// A shim has only the first two.
#[derive(Clone, Copy, Default)]
pub struct Frame {
    pub previous: u64,
    pub owner: u8,
    pub code: u64,
    /// Of its instruction, in bytes.
    pub offset: u32,
    /// Whether that is past the instructions which set the frame up.
    pub has_begun: bool,
}

#[derive(Clone, Copy)]
pub struct FrameReader<'a> {
    pub interpreter: &'a Interpreter,
    pub frame_care: Care,
    pub code_care: Care,
}

impl FrameReader<'_> {
    /// None if it has no code object, or its instruction is not in that.
    #[inline(always)]
    pub fn read(self, address: u64, memory: &mut Memory) -> Option<Frame> {
        if self.frame_care == Care::Direct && self.code_care == Care::Direct {
            // With constants, each read is one instruction.
            Self { frame_care: Care::Direct, code_care: Care::Direct, ..self }.read_inline(address, memory)
        } else {
            self.read_carefully(address, memory)
        }
    }

    #[inline(never)]
    fn read_carefully(self, address: u64, memory: &mut Memory) -> Option<Frame> {
        self.read_inline(address, memory)
    }

    #[inline(always)]
    fn read_inline(self, address: u64, memory: &mut Memory) -> Option<Frame> {
        let layout = &self.interpreter.layout;
        let previous = memory.word(address.wrapping_add(layout.frame.previous), self.frame_care)?;
        let owner = memory.byte(address.wrapping_add(layout.frame.owner), self.frame_care)?;
        if owner >= OWNED_BY_INTERPRETER {
            return Some(Frame { previous, owner, ..Frame::default() });
        }
        let code = self.code_of(address, memory)?;
        // Up to 3.12 it is the last instruction that has run, and so begins just before the first.
        let instruction = memory.word(address.wrapping_add(layout.frame.instruction), self.frame_care)?;
        let offset = instruction.wrapping_sub(self.bytecode_of(address, code, memory)?) as i64;
        let length = memory.word(code.wrapping_add(layout.object.head), self.code_care)?;
        let start = memory.int(code.wrapping_add(layout.code.first_traceable), self.code_care)?;
        let frame = Frame {
            previous,
            owner,
            code,
            offset: offset.max(0) as u32,
            has_begun: offset >> 1 >= start.into(),
        };
        (-1..length as i64).contains(&(offset >> 1)).then_some(frame)
    }

    /// This serves the frame objects of 3.10 too.
    #[inline(always)]
    pub fn code_of(self, address: u64, memory: &mut Memory) -> Option<u64> {
        let (layout, code) = (&self.interpreter.layout, self.code_pointer(address, memory)?);
        let kind = memory.word(code.wrapping_add(layout.object.head - 8), self.code_care)?;
        (kind == self.interpreter.code_type).then_some(code)
    }

    /// Unchecked.
    #[inline(always)]
    pub fn code_pointer(self, address: u64, memory: &mut Memory) -> Option<u64> {
        Some(
            memory.word(address.wrapping_add(self.interpreter.layout.frame.code), self.frame_care)?
                & !TAG_BITS,
        )
    }

    #[inline(always)]
    fn bytecode_of(self, address: u64, code: u64, memory: &mut Memory) -> Option<u64> {
        let layout = &self.interpreter.layout;
        let copy = match layout.frame.copy {
            Some(field) => memory.int(address.wrapping_add(field), self.frame_care)? as u32,
            None => 0,
        };
        if copy == 0 {
            return Some(code.wrapping_add(layout.code.bytecode));
        }
        // The array has its length first. Another thread may replace it while this one is not attached.
        let copies = memory.word(code.wrapping_add(layout.code.copies), self.code_care)?;
        memory.word(copies.wrapping_add(8 + 8 * u64::from(copy)), self.frame_care)
    }

    /// What a frame of this code takes on the data stack.
    pub fn bytes_of(self, code: u64, memory: &mut Memory) -> Option<u64> {
        let layout = &self.interpreter.layout;
        let mut slots =
            |field| memory.int(code.wrapping_add(field), self.code_care).map(|count| u64::from(count as u32));
        Some(layout.frame.bytes + 8 * (slots(layout.code.locals)? + slots(layout.code.stack_size)?))
    }
}
