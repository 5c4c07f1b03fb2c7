//! libipt's instruction decoder, on one segment. It sees one symbol's code at a time, and so stops on leaving it.
#![allow(non_upper_case_globals, reason = "libipt's constants")]

use super::recording::Cpu;
use libipt_sys::*;
use std::cell::Cell;
use std::ffi::{CStr, c_int, c_void};
use std::ptr::NonNull;
use std::rc::Rc;

const NO_CODE: c_int = -(pt_error_code_pte_nomap as c_int);
const NO_PACKETS: c_int = -(pt_error_code_pte_eos as c_int);
const NO_NOTICE: pt_event_type = pt_event_type::MAX;

/// An instruction must begin in the first `length` bytes.
#[derive(Clone, Copy, Default)]
pub struct Window<'a> {
    pub address: u64,
    pub length: u64,
    pub code: &'a [u8],
}

#[derive(Clone, Copy, PartialEq)]
pub enum Class {
    Call,
    Return,
    Jump { is_indirect: bool },
    ConditionalJump,
    Syscall,
    Other,
}

#[derive(Clone, Copy)]
pub struct Instruction {
    pub class: Class,
    pub address: u64,
    pub end: u64,
}

/// What the packets say besides branches.
#[derive(Clone, Copy)]
pub enum Notice {
    Enabled(u64),
    /// By the last instruction, with its target if that is known.
    Disabled(Option<u64>),
    /// Before the next instruction.
    Interrupted,
    /// The same, but the trace goes on at this address.
    Diverted(u64),
    /// With the address at which the trace goes on, if it is enabled.
    Overflow(Option<u64>),
    /// The time of the last branch.
    Tick,
    Other,
}

pub enum State {
    Ready,
    HasNotice,
    /// Instructions that need no packet can still be run.
    OutOfPackets,
    Failed(&'static str),
}

pub struct Flow<'a> {
    decoder: NonNull<pt_insn_decoder>,
    /// The decoder points to both.
    window: Rc<Cell<Window<'a>>>,
    _bytes: Vec<u8>,
    status: c_int,
}

fn config(bytes: &mut [u8], cpu: Cpu) -> pt_config {
    // SAFETY: all zeros is its default.
    let mut config: pt_config = unsafe { std::mem::zeroed() };
    let range = bytes.as_mut_ptr_range();
    (config.size, config.begin, config.end) = (size_of::<pt_config>(), range.start, range.end);
    (config.cpuid_0x15_ebx, config.cpuid_0x15_eax) = cpu.tsc_ratio;
    (config.mtc_freq, config.nom_freq) = (cpu.mtc_period, cpu.base_ratio);
    let Cpu { family, model, stepping, .. } = cpu;
    config.cpu = pt_cpu { vendor: pt_cpu_vendor_pcv_intel, family, model, stepping };
    // SAFETY: both pointers are valid, and every variant of the flags is plain bits. An unknown CPU has no errata.
    unsafe {
        pt_cpu_errata(&raw mut config.errata, &raw const config.cpu);
        config.flags.variant.insn.set_enable_tick_events(1);
    }
    // Most CPUs have this one, and its cure harms no other.
    config.errata.set_bdm70(1);
    config
}

/// `context` is the window of the flow that calls it.
unsafe extern "C" fn read_code(
    buffer: *mut u8,
    room: usize,
    _: *const pt_asid,
    address: u64,
    context: *mut c_void,
) -> c_int {
    // SAFETY: the flow outlives its decoder.
    let window = unsafe { &*context.cast::<Cell<Window>>() }.get();
    let offset = address.wrapping_sub(window.address);
    let Some(code) = window.code.get(offset as usize..).filter(|it| offset < window.length && !it.is_empty())
    else {
        return NO_CODE;
    };
    // SAFETY: libipt has `room` bytes there. The usual length is a constant, so that no call is made to copy it.
    unsafe {
        if let Some(longest) = code.first_chunk::<15>().filter(|_| room == 15) {
            buffer.cast::<[u8; 15]>().write(*longest);
        } else {
            buffer.copy_from_nonoverlapping(code.as_ptr(), room.min(code.len()));
        }
    }
    room.min(code.len()) as c_int
}

impl<'a> Flow<'a> {
    /// `bytes` begin with a PSB packet. None if there is no memory.
    pub fn new(mut bytes: Vec<u8>, cpu: Cpu) -> Option<Self> {
        let (config, window) = (config(&mut bytes, cpu), Rc::<Cell<Window>>::default());
        // SAFETY: the bytes and the window stay where they are until the decoder has been freed.
        unsafe {
            let decoder = NonNull::new(pt_insn_alloc_decoder(&config))?;
            let image = pt_insn_get_image(decoder.as_ptr());
            pt_image_set_callback(image, Some(read_code), Rc::as_ptr(&window).cast_mut().cast());
            let status = pt_insn_sync_set(decoder.as_ptr(), 0);
            Some(Self { decoder, window, _bytes: bytes, status })
        }
    }

    pub fn state(&self) -> State {
        match self.status {
            NO_PACKETS => State::OutOfPackets,
            // SAFETY: it returns a constant string for any number.
            ..0 => {
                State::Failed(unsafe { CStr::from_ptr(pt_errstr(-self.status as _)) }.to_str().unwrap_or(""))
            }
            flags if flags as u32 & pt_status_flag_pts_event_pending != 0 => State::HasNotice,
            flags if flags as u32 & pt_status_flag_pts_eos != 0 => State::OutOfPackets,
            _ => State::Ready,
        }
    }

    /// False once an instruction has wanted a packet and found none.
    pub fn can_run(&self) -> bool {
        self.status >= 0
    }

    fn next(&mut self, window: Window<'a>, instruction: &mut pt_insn) -> c_int {
        self.window.set(window);
        // SAFETY: the decoder is alive, and the size is that of `instruction`.
        unsafe { pt_insn_next(self.decoder.as_ptr(), instruction, size_of::<pt_insn>()) }
    }

    /// Of the next instruction, if the trace is enabled. Given no code, the decoder names it and changes nothing.
    pub fn address(&mut self) -> Option<u64> {
        // SAFETY: it is plain numbers.
        let mut instruction: pt_insn = unsafe { std::mem::zeroed() };
        (self.next(Window::default(), &mut instruction) == NO_CODE).then_some(instruction.ip)
    }

    /// Runs at most `limit` instructions, up to a call, a return, a change of state or the window's edge.
    /// Returns how many, and the last.
    pub fn run(&mut self, window: Window<'a>, limit: u64) -> (u64, Option<Instruction>) {
        // SAFETY: they are plain numbers.
        let mut pair: [pt_insn; 2] = unsafe { std::mem::zeroed() };
        let mut count = 0;
        while count < limit {
            let instruction = &mut pair[count as usize % 2];
            let status = self.next(window, instruction);
            if status == NO_CODE {
                break;
            }
            self.status = status;
            // A failure may also come from reading ahead, after the instruction has run.
            let end = instruction.ip.wrapping_add(instruction.size.into());
            let has_run = status >= 0
                || self.address().is_some_and(|next| {
                    next != instruction.ip && (next != end || instruction.iclass == pt_insn_class_ptic_other)
                });
            count += u64::from(has_run);
            let goes_on = [pt_insn_class_ptic_other, pt_insn_class_ptic_cond_jump, pt_insn_class_ptic_jump];
            if status != 0 || !goes_on.contains(&instruction.iclass) {
                break;
            }
        }
        (count, count.checked_sub(1).map(|last| Instruction::of(&pair[last as usize % 2])))
    }

    /// With its TSC. None if it failed instead.
    pub fn take_notice(&mut self) -> Option<(Notice, Option<u64>)> {
        // SAFETY: it is plain numbers, and so is each variant. The size is that of `event`.
        unsafe {
            let mut event = pt_event { type_: NO_NOTICE, ..std::mem::zeroed() };
            self.status = pt_insn_event(self.decoder.as_ptr(), &mut event, size_of::<pt_event>());
            let known = |address| (event.ip_suppressed() == 0).then_some(address);
            let notice = match event.type_ {
                NO_NOTICE => return None,
                _ if event.status_update() != 0 => Notice::Other,
                pt_event_type_ptev_enabled => Notice::Enabled(event.variant.enabled.ip),
                pt_event_type_ptev_disabled => Notice::Disabled(known(event.variant.disabled.ip)),
                pt_event_type_ptev_async_disabled => Notice::Interrupted,
                pt_event_type_ptev_async_branch => Notice::Diverted(event.variant.async_branch.to),
                pt_event_type_ptev_overflow => Notice::Overflow(known(event.variant.overflow.ip)),
                pt_event_type_ptev_tick => Notice::Tick,
                _ => Notice::Other,
            };
            Some((notice, (event.has_tsc() != 0).then_some(event.tsc)))
        }
    }

    /// Before anything has run, that of the segment's header.
    pub fn tsc(&self) -> Option<u64> {
        let (mut tsc, none) = (0, std::ptr::null_mut());
        // SAFETY: the decoder is alive, and the last two may be null.
        (unsafe { pt_insn_time(self.decoder.as_ptr(), &mut tsc, none, none) } == 0).then_some(tsc)
    }

    /// How many bytes it has read.
    pub fn offset(&self) -> u64 {
        let mut offset = 0;
        // SAFETY: the decoder is alive.
        unsafe { pt_insn_get_offset(self.decoder.as_ptr(), &mut offset) };
        offset
    }
}

impl Drop for Flow<'_> {
    fn drop(&mut self) {
        // SAFETY: nothing else has the decoder.
        unsafe { pt_insn_free_decoder(self.decoder.as_ptr()) }
    }
}

impl Instruction {
    fn of(instruction: &pt_insn) -> Self {
        let bytes = instruction.raw.get(..instruction.size.into()).unwrap_or_default();
        let is_prefix =
            |byte: &&u8| matches!(byte, 0x26 | 0x2e | 0x36 | 0x3e | 0x40..=0x4f | 0x64..=0x67 | 0xf2 | 0xf3);
        let opcode = &bytes[bytes.iter().take_while(is_prefix).count()..];
        let class = match instruction.iclass {
            // syscall, sysenter and int 0x80.
            _ if matches!(opcode, [0x0f, 0x05 | 0x34] | [0xcd, 0x80]) => Class::Syscall,
            pt_insn_class_ptic_call | pt_insn_class_ptic_far_call => Class::Call,
            pt_insn_class_ptic_return | pt_insn_class_ptic_far_return => Class::Return,
            pt_insn_class_ptic_cond_jump => Class::ConditionalJump,
            pt_insn_class_ptic_other | pt_insn_class_ptic_ptwrite => Class::Other,
            _ => Class::Jump { is_indirect: opcode.first() == Some(&0xff) },
        };
        Self { class, address: instruction.ip, end: instruction.ip.wrapping_add(bytes.len() as u64) }
    }
}

/// The kind of each packet of a segment, in perf's words, with its value if it is a TSC.
#[cfg(test)]
pub fn packet_kinds(mut bytes: Vec<u8>) -> Vec<(&'static str, u64)> {
    let (config, mut kinds) = (config(&mut bytes, Cpu::default()), Vec::new());
    // SAFETY: the bytes outlive the decoder, and a packet is plain numbers.
    unsafe {
        let (decoder, mut packet) = (pt_pkt_alloc_decoder(&config), std::mem::zeroed::<pt_packet>());
        assert_eq!(pt_pkt_sync_set(decoder, 0), 0);
        while pt_pkt_next(decoder, &mut packet, size_of::<pt_packet>()) > 0 {
            kinds.push(match packet.type_ {
                pt_packet_type_ppt_tnt_8 | pt_packet_type_ppt_tnt_64 => ("TNT", 0),
                pt_packet_type_ppt_tip => ("TIP", 0),
                pt_packet_type_ppt_mtc => ("MTC", 0),
                pt_packet_type_ppt_psb => ("PSB", 0),
                pt_packet_type_ppt_fup => ("FUP", 0),
                pt_packet_type_ppt_tsc => ("TSC", packet.payload.tsc.tsc),
                _ => continue,
            });
        }
        pt_pkt_free_decoder(decoder);
    }
    kinds
}
