//! A fault sets the resume flag in the saved flags. On some CPUs, so does an interrupt.

use super::syscall::cpuid;
use crate::base::arch::WasInKernel;
use core::sync::atomic::AtomicU8;
use core::sync::atomic::Ordering::Relaxed;

const RESUME_FLAG: u64 = 1 << 16;

/// The interrupts that set it: none on AMD, those in a repeated string instruction on Intel, and all in QEMU's emulation.
const NONE: u8 = 1;
const IN_REPEATS: u8 = 2;
const ALL: u8 = 3;

/// It is set before the first profile. Anyone may read it.
static INTERRUPTS: AtomicU8 = AtomicU8::new(IN_REPEATS);

pub fn detect_signs_of_faults() {
    let [vendor, hypervisor] = [0, 0x4000_0000].map(|leaf| cpuid(leaf).map_or(0, |it| it.ebx).to_le_bytes());
    let interrupts = match (&vendor, &hypervisor) {
        (_, b"TCGT") => ALL,
        (b"Auth", _) => NONE,
        _ => IN_REPEATS,
    };
    INTERRUPTS.store(interrupts, Relaxed);
}

/// `code` gives the eight bytes at the pc.
#[inline]
pub(super) fn was_in_fault(flags: u64, code: impl FnOnce() -> Option<u64>) -> WasInKernel {
    if flags & RESUME_FLAG == 0 { WasInKernel::No } else { judge(INTERRUPTS.load(Relaxed), code) }
}

fn judge(interrupts: u8, code: impl FnOnce() -> Option<u64>) -> WasInKernel {
    match interrupts {
        ALL => WasInKernel::Perhaps,
        IN_REPEATS if code().is_some_and(is_repeated_string) => WasInKernel::Perhaps,
        _ => WasInKernel::Yes,
    }
}

/// As `memcpy` and `memset` use for large blocks.
fn is_repeated_string(code: u64) -> bool {
    let bytes = code.to_le_bytes();
    let is_prefix = |byte: &&u8| matches!(byte, 0xf2 | 0xf3 | 0x66 | 0x67 | 0x40..=0x4f);
    bytes.iter().take_while(is_prefix).any(|byte| matches!(byte, 0xf2 | 0xf3))
        && matches!(bytes.iter().find(|byte| !is_prefix(byte)), Some(0xa4..=0xa7 | 0xaa..=0xaf))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repeated_string_instruction_is_in_doubt_on_intel() {
        let is_in_doubt = |interrupts, code| judge(interrupts, || Some(code)) == WasInKernel::Perhaps;
        // rep movsb, rep stosq, rep stosw and repne scasb
        for code in [0xa4f3, 0xab_48f3, 0xab_f366, 0xaef2] {
            assert!(is_in_doubt(IN_REPEATS, code) && !is_in_doubt(NONE, code), "{code:x}");
        }
        // movsb, movdqu, rep ret and mov
        for code in [0xa4, 0x077f_0ff3, 0xc3f3, 0x07_8948] {
            assert!(!is_in_doubt(IN_REPEATS, code) && is_in_doubt(ALL, code), "{code:x}");
        }
    }
}
