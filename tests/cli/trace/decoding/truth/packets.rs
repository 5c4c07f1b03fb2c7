//! Single packets, through libipt's encoder.

use libipt_sys::*;

#[derive(Clone, Copy)]
pub enum Packet {
    Psb,
    PsbEnd,
    Overflow,
    Mode64,
    NoTransaction,
    /// The oldest branch is the highest bit.
    Tnt {
        bits: u64,
        count: u8,
    },
    Tip(u64),
    Enable(u64),
    /// Without an address, as on the way into the kernel.
    Disable,
    Fup(u64),
    Tsc(u64),
    Tma {
        crystal: u16,
        ticks: u16,
    },
    Mtc(u8),
    Cbr(u8),
    Cyc(u64),
}

#[derive(Default)]
pub struct Packets {
    pub bytes: Vec<u8>,
    /// Where each packet begins.
    pub borders: Vec<usize>,
    last_address: u64,
}

impl Packets {
    pub fn push(&mut self, packet: Packet) {
        // SAFETY: it is plain integers, and null pointers.
        let mut raw: pt_packet = unsafe { std::mem::zeroed() };
        let payload = &mut raw.payload;
        raw.type_ = match packet {
            Packet::Psb => pt_packet_type_ppt_psb,
            Packet::PsbEnd => pt_packet_type_ppt_psbend,
            Packet::Overflow => pt_packet_type_ppt_ovf,
            Packet::Mode64 | Packet::NoTransaction => pt_packet_type_ppt_mode,
            Packet::Tnt { count: ..=6, .. } => pt_packet_type_ppt_tnt_8,
            Packet::Tnt { .. } => pt_packet_type_ppt_tnt_64,
            Packet::Tip(_) => pt_packet_type_ppt_tip,
            Packet::Enable(_) => pt_packet_type_ppt_tip_pge,
            Packet::Disable => pt_packet_type_ppt_tip_pgd,
            Packet::Fup(_) => pt_packet_type_ppt_fup,
            Packet::Tsc(_) => pt_packet_type_ppt_tsc,
            Packet::Tma { .. } => pt_packet_type_ppt_tma,
            Packet::Mtc(_) => pt_packet_type_ppt_mtc,
            Packet::Cbr(_) => pt_packet_type_ppt_cbr,
            Packet::Cyc(_) => pt_packet_type_ppt_cyc,
        };
        match packet {
            Packet::Psb | Packet::Overflow => self.last_address = 0,
            Packet::PsbEnd | Packet::Disable => {}
            Packet::Mode64 => {
                let exec = pt_packet_mode_exec {
                    _bitfield_align_1: [],
                    _bitfield_1: pt_packet_mode_exec::new_bitfield_1(1, 0, 0),
                    __bindgen_padding_0: [0; 3],
                };
                payload.mode.bits.exec = exec;
            }
            Packet::NoTransaction => payload.mode.leaf = pt_mode_leaf_pt_mol_tsx,
            Packet::Tnt { bits, count } => payload.tnt = pt_packet_tnt { bit_size: count, payload: bits },
            Packet::Tip(address) | Packet::Enable(address) | Packet::Fup(address) => {
                payload.ip = self.compress(address);
            }
            Packet::Tsc(tsc) => payload.tsc.tsc = tsc & ((1 << 56) - 1),
            Packet::Tma { crystal, ticks } => payload.tma = pt_packet_tma { ctc: crystal, fc: ticks },
            Packet::Mtc(crystal) => payload.mtc.ctc = crystal,
            Packet::Cbr(ratio) => payload.cbr.ratio = ratio,
            Packet::Cyc(cycles) => payload.cyc.value = cycles,
        }
        self.encode(&raw);
    }

    fn compress(&mut self, address: u64) -> pt_packet_ip {
        let (ipc, bits) = match address ^ std::mem::replace(&mut self.last_address, address) {
            ..=0xffff => (pt_ip_compression_pt_ipc_update_16, 16),
            0x1_0000..=0xffff_ffff => (pt_ip_compression_pt_ipc_update_32, 32),
            _ => (pt_ip_compression_pt_ipc_sext_48, 48),
        };
        pt_packet_ip { ipc, ip: address & ((1 << bits) - 1) }
    }

    fn encode(&mut self, packet: &pt_packet) {
        let mut buffer = [0; 16];
        // SAFETY: zeros are the default configuration, and the encoder is freed before its buffer.
        let size = unsafe {
            let range = buffer.as_mut_ptr_range();
            let config = pt_config {
                size: size_of::<pt_config>(),
                begin: range.start,
                end: range.end,
                ..std::mem::zeroed()
            };
            let encoder = pt_alloc_encoder(&config);
            let size = pt_enc_next(encoder, packet);
            pt_free_encoder(encoder);
            size
        };
        assert!(size > 0, "libipt cannot encode a packet of type {}: {size}", packet.type_);
        self.borders.push(self.bytes.len());
        self.bytes.extend(&buffer[..size as usize]);
    }
}
