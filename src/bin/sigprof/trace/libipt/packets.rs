//! The query decoder, on one segment: it says where each branch went, and what else happened.

use super::setup::{Failure, Mode, config};
use crate::trace::recording::Cpu;
use libipt_sys::*;
use std::ffi::c_int;
use std::ptr::NonNull;

/// What the packets say besides branches.
#[derive(Clone, Copy)]
pub enum Notice {
    Enabled(u64),
    /// By the next branch that needs a packet, with its target if that is known.
    Disabled(Option<u64>),
    /// Before the instruction at this address.
    Interrupted(u64),
    /// The same, but the trace goes on, as when a transaction aborts.
    Diverted {
        from: u64,
        to: Option<u64>,
    },
    /// With the address at which the trace goes on, if it is enabled.
    Overflow(Option<u64>),
    /// From this address on, or from now on.
    Mode(Mode, Option<u64>),
    Other,
}

/// With its TSC.
pub type Timed<T> = (T, Option<u64>);

pub struct Packets {
    decoder: NonNull<pt_query_decoder>,
    /// The decoder points to them.
    _bytes: Vec<u8>,
    flags: u32,
}

impl Packets {
    /// `bytes` begin with a PSB packet. None if there is no memory.
    pub fn new(mut bytes: Vec<u8>, cpu: Cpu) -> Option<Self> {
        let mut config = config(&mut bytes, cpu);
        // Most CPUs have this one, and its cure harms no other.
        config.errata.set_bdm70(1);
        // SAFETY: every variant of the flags is plain bits. The bytes stay where they are until the decoder is freed.
        let decoder = unsafe {
            config.flags.variant.query.set_keep_tcal_on_ovf(1);
            NonNull::new(pt_qry_alloc_decoder(&config))?
        };
        Some(Self { decoder, _bytes: bytes, flags: 0 })
    }

    /// Reads the header. Returns the address in it, if the trace is enabled.
    pub fn begin(&mut self) -> Result<Option<u64>, Failure> {
        let mut address = 0;
        // SAFETY: the decoder is alive.
        self.note(unsafe { pt_qry_sync_set(self.decoder.as_ptr(), &mut address, 0) })?;
        Ok(self.unless_suppressed(address))
    }

    fn note(&mut self, status: c_int) -> Result<(), Failure> {
        self.flags = Failure::check(status)?;
        Ok(())
    }

    fn unless_suppressed(&self, address: u64) -> Option<u64> {
        (self.flags & pt_status_flag_pts_ip_suppressed == 0).then_some(address)
    }

    pub fn have_run_out(&self) -> bool {
        self.flags & pt_status_flag_pts_eos != 0
    }

    pub fn have_notice(&self) -> bool {
        self.flags & pt_status_flag_pts_event_pending != 0
    }

    pub fn is_taken(&mut self) -> Result<bool, Failure> {
        let mut taken = 0;
        // SAFETY: the decoder is alive.
        self.note(unsafe { pt_qry_cond_branch(self.decoder.as_ptr(), &mut taken) })?;
        Ok(taken != 0)
    }

    pub fn target(&mut self) -> Result<u64, Failure> {
        let mut address = 0;
        // SAFETY: the decoder is alive.
        self.note(unsafe { pt_qry_indirect_branch(self.decoder.as_ptr(), &mut address) })?;
        self.unless_suppressed(address).ok_or(Failure::NO_ADDRESS)
    }

    /// At the packet that was used last.
    pub fn tsc(&self) -> Option<u64> {
        let (mut tsc, none) = (0, std::ptr::null_mut());
        // SAFETY: the decoder is alive, and the last two may be null.
        (unsafe { pt_qry_time(self.decoder.as_ptr(), &mut tsc, none, none) } == 0).then_some(tsc)
    }

    pub fn notice(&mut self) -> Result<Timed<Notice>, Failure> {
        // SAFETY: the decoder is alive. An event is plain numbers of that size, and so is each of its variants.
        unsafe {
            let mut event = std::mem::zeroed::<pt_event>();
            self.note(pt_qry_event(self.decoder.as_ptr(), &mut event, size_of::<pt_event>()))?;
            let (known, is) = (|address| (event.ip_suppressed() == 0).then_some(address), event.variant);
            let notice = match event.type_ {
                pt_event_type_ptev_exec_mode => match is.exec_mode.mode {
                    pt_exec_mode_ptem_16bit => Notice::Mode(Mode::Bits16, known(is.exec_mode.ip)),
                    pt_exec_mode_ptem_32bit => Notice::Mode(Mode::Bits32, known(is.exec_mode.ip)),
                    _ => Notice::Mode(Mode::Bits64, known(is.exec_mode.ip)),
                },
                _ if event.status_update() != 0 => Notice::Other,
                pt_event_type_ptev_enabled => {
                    Notice::Enabled(known(is.enabled.ip).ok_or(Failure::NO_ADDRESS)?)
                }
                pt_event_type_ptev_disabled => Notice::Disabled(known(is.disabled.ip)),
                pt_event_type_ptev_async_disabled => Notice::Interrupted(is.async_disabled.at),
                pt_event_type_ptev_async_branch => {
                    Notice::Diverted { from: is.async_branch.from, to: known(is.async_branch.to) }
                }
                pt_event_type_ptev_overflow => Notice::Overflow(known(is.overflow.ip)),
                _ => Notice::Other,
            };
            Ok((notice, (event.has_tsc() != 0).then_some(event.tsc)))
        }
    }
}

impl Drop for Packets {
    fn drop(&mut self) {
        // SAFETY: nothing else has the decoder.
        unsafe { pt_qry_free_decoder(self.decoder.as_ptr()) }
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
