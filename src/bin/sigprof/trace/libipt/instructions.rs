//! Has the instruction decoder read some code up to its first branch.
//!
//! That decoder only follows traces. So it is given a tiny one, which starts at the code and takes one branch.

use super::setup::{Failure, Mode, config};
use crate::perf::intel_pt::PSB;
use crate::trace::recording::Cpu;
use libipt_sys::*;
use std::cell::Cell;
use std::ffi::{c_int, c_void};
use std::ptr::NonNull;
use std::rc::Rc;

/// Where the code seems to be. Only distances are kept.
const ORIGIN: u64 = 1 << 30;
const MODE_EXEC: u8 = 0x99;
const FULL_FUP: u8 = 0xdd;
const PSBEND: [u8; 2] = [0x02, 0x23];
const TAKEN: u8 = 0x06;

#[derive(Clone, Copy, PartialEq)]
pub enum Class {
    Call,
    Return,
    Jump,
    ConditionalJump,
    Syscall,
    /// Such as `int3` and `iret`.
    Far,
    /// No branch.
    Other,
}

/// Instructions of which only the last may be a branch.
#[derive(Clone, Copy)]
pub struct Block {
    pub instructions: u32,
    pub bytes: u32,
    /// Of the last.
    pub class: Class,
    pub last_bytes: u8,
    /// From the block's end to the target, if the instruction gives that.
    pub distance: Option<i32>,
}

pub struct Scanner<'a> {
    decoder: NonNull<pt_insn_decoder>,
    /// The decoder points to both.
    code: Rc<Cell<&'a [u8]>>,
    _trace: Vec<u8>,
}

/// `context` is the code of the scanner that calls it.
unsafe extern "C" fn read_code(
    buffer: *mut u8,
    room: usize,
    _: *const pt_asid,
    address: u64,
    context: *mut c_void,
) -> c_int {
    // SAFETY: the scanner outlives its decoder.
    let code = unsafe { &*context.cast::<Cell<&[u8]>>() }.get();
    let Some(code @ [_, ..]) = code.get(address.wrapping_sub(ORIGIN) as usize..) else {
        return Failure::NO_CODE.status();
    };
    // SAFETY: libipt has `room` bytes there.
    unsafe { buffer.copy_from_nonoverlapping(code.as_ptr(), room.min(code.len())) };
    room.min(code.len()) as c_int
}

impl<'a> Scanner<'a> {
    /// None if there is no memory.
    pub fn new(mode: Mode) -> Option<Self> {
        let mode = match mode {
            Mode::Bits16 => 0,
            Mode::Bits64 => 1,
            Mode::Bits32 => 2,
        };
        let header = [PSB.as_slice(), &[MODE_EXEC, mode, FULL_FUP], &ORIGIN.to_le_bytes(), &PSBEND];
        let (mut trace, code) = ([&header.concat()[..], &[TAKEN]].concat(), Rc::<Cell<&[u8]>>::default());
        // SAFETY: the trace and the cell stay where they are until the decoder has been freed.
        unsafe {
            let decoder = NonNull::new(pt_insn_alloc_decoder(&config(&mut trace, Cpu::default())))?;
            let image = pt_insn_get_image(decoder.as_ptr());
            pt_image_set_callback(image, Some(read_code), Rc::as_ptr(&code).cast_mut().cast());
            Some(Self { decoder, code, _trace: trace })
        }
    }

    /// Takes the instructions that begin in the first `length` bytes. It fails only if the first is bad.
    pub fn scan(&mut self, code: &'a [u8], length: u32) -> Result<Block, Failure> {
        self.rewind()?;
        self.code.set(code);
        let mut block =
            Block { instructions: 0, bytes: 0, class: Class::Other, last_bytes: 0, distance: None };
        while block.bytes < length && block.class == Class::Other {
            let (outcome, instruction) = self.next();
            if let Err(failure @ (Failure::BAD_INSTRUCTION | Failure::NO_CODE)) = outcome {
                return if block.instructions == 0 { Err(failure) } else { Ok(block) };
            }
            (block.instructions, block.bytes) =
                (block.instructions + 1, block.bytes + u32::from(instruction.size));
            (block.class, block.last_bytes) = (class_of(&instruction), instruction.size);
            // An indirect branch fails for want of a packet. The next instruction is named even if it cannot be read.
            if block.class != Class::Other && outcome.is_ok() {
                block.distance = Some(self.next().1.ip.wrapping_sub(ORIGIN + u64::from(block.bytes)) as i32);
            }
        }
        Ok(block)
    }

    fn rewind(&mut self) -> Result<(), Failure> {
        // SAFETY: the decoder is alive, and an event is plain numbers of that size.
        unsafe {
            let (decoder, mut event) = (self.decoder.as_ptr(), std::mem::zeroed());
            let mut status = pt_insn_sync_set(decoder, 0);
            while Failure::check(status)? & pt_status_flag_pts_event_pending != 0 {
                status = pt_insn_event(decoder, &mut event, size_of::<pt_event>());
            }
        }
        Ok(())
    }

    fn next(&mut self) -> (Result<u32, Failure>, pt_insn) {
        // SAFETY: the decoder is alive, and an instruction is plain numbers of that size.
        unsafe {
            let mut instruction = std::mem::zeroed();
            let status = pt_insn_next(self.decoder.as_ptr(), &mut instruction, size_of::<pt_insn>());
            (Failure::check(status), instruction)
        }
    }
}

impl Drop for Scanner<'_> {
    fn drop(&mut self) {
        // SAFETY: nothing else has the decoder.
        unsafe { pt_insn_free_decoder(self.decoder.as_ptr()) }
    }
}

fn class_of(instruction: &pt_insn) -> Class {
    let bytes = instruction.raw.get(..instruction.size.into()).unwrap_or_default();
    match instruction.iclass {
        pt_insn_class_ptic_other | pt_insn_class_ptic_ptwrite => Class::Other,
        pt_insn_class_ptic_call => Class::Call,
        pt_insn_class_ptic_return => Class::Return,
        pt_insn_class_ptic_jump => Class::Jump,
        pt_insn_class_ptic_cond_jump => Class::ConditionalJump,
        // syscall, sysenter and int 0x80.
        _ if matches!(bytes, [0x0f, 0x05 | 0x34] | [0xcd, 0x80]) => Class::Syscall,
        _ => Class::Far,
    }
}
