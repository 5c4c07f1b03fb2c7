//! What both decoders need.

use crate::trace::recording::Cpu;
use libipt_sys::*;
use std::ffi::{CStr, c_int};

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Mode {
    Bits16,
    Bits32,
    Bits64,
}

/// One of libipt's error codes.
#[derive(Clone, Copy, PartialEq)]
pub struct Failure(pt_error_code);

impl Failure {
    pub const NO_PACKETS: Self = Self(pt_error_code_pte_eos);
    pub const NO_CODE: Self = Self(pt_error_code_pte_nomap);
    pub const BAD_INSTRUCTION: Self = Self(pt_error_code_pte_bad_insn);
    pub const BAD_RETURN: Self = Self(pt_error_code_pte_bad_retcomp);
    pub const OUT_OF_PLACE: Self = Self(pt_error_code_pte_bad_context);
    pub const NO_ADDRESS: Self = Self(pt_error_code_pte_noip);

    /// A status is flags, or a negative error code.
    pub(super) fn check(status: c_int) -> Result<u32, Self> {
        u32::try_from(status).map_err(|_| Self(status.unsigned_abs()))
    }

    pub(super) fn status(self) -> c_int {
        -(self.0 as c_int)
    }

    pub fn text(self) -> &'static str {
        // SAFETY: it returns a constant string for any number.
        unsafe { CStr::from_ptr(pt_errstr(self.0)) }.to_str().unwrap_or_default()
    }
}

/// It points to `bytes`.
pub fn config(bytes: &mut [u8], cpu: Cpu) -> pt_config {
    // SAFETY: all zeros is its default.
    let mut config: pt_config = unsafe { std::mem::zeroed() };
    let range = bytes.as_mut_ptr_range();
    (config.size, config.begin, config.end) = (size_of::<pt_config>(), range.start, range.end);
    (config.cpuid_0x15_ebx, config.cpuid_0x15_eax) = cpu.tsc_ratio;
    (config.mtc_freq, config.nom_freq) = (cpu.mtc_period, cpu.base_ratio);
    let Cpu { family, model, stepping, .. } = cpu;
    config.cpu = pt_cpu { vendor: pt_cpu_vendor_pcv_intel, family, model, stepping };
    // SAFETY: both pointers are valid. An unknown CPU has no errata.
    unsafe { pt_cpu_errata(&raw mut config.errata, &raw const config.cpu) };
    config
}
