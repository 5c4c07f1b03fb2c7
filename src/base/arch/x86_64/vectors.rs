//! Keeps the vector registers across our work in a hook.
//!
//! Before 2.39, glibc calls `malloc` for a TLS descriptor without saving them, though its caller counts on that (bug 31372).

use core::arch::asm;
use core::mem::MaybeUninit;
use core::sync::atomic::AtomicBool;
use core::sync::atomic::Ordering::Relaxed;

/// SSE, AVX and AVX-512, which end at byte 2,688 at most.
const COMPONENTS: u32 = 0xe6;
const HEADER: core::ops::Range<usize> = 512..576;

#[repr(align(64))]
struct Area([MaybeUninit<u8>; 2688]);

/// Anyone may read it.
static CAN_SAVE: AtomicBool = AtomicBool::new(false);

pub fn detect_vector_registers() {
    const OSXSAVE: u32 = 1 << 27;
    // Every CPU on which `cpuid` can fault has it.
    CAN_SAVE.store(super::syscall::cpuid(1).is_none_or(|it| it.ecx & OSXSAVE != 0), Relaxed);
}

#[inline(never)]
pub fn keeping_vector_registers(work: &mut dyn FnMut()) {
    if !CAN_SAVE.load(Relaxed) {
        return work();
    }
    let mut area = Area([MaybeUninit::uninit(); _]);
    let address = area.0.as_mut_ptr();
    // SAFETY: the area is large enough and aligned. Its header is zeroed with no vector register, and then kept as it was saved.
    unsafe {
        HEADER.step_by(8).for_each(|offset| address.add(offset).cast::<u64>().write_volatile(0));
        asm!("xsave64 [{}]", in(reg) address, in("eax") COMPONENTS, in("edx") 0, options(nostack));
        work();
        asm!("xrstor64 [{}]", in(reg) address, in("eax") COMPONENTS, in("edx") 0, clobber_abi("C"), options(nostack));
    }
}
