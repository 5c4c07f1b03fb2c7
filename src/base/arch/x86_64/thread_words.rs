//! Four words for each thread, in initial-exec TLS. Rust's `thread_local!` would call `__tls_get_addr`, which may allocate.

use core::arch::{asm, global_asm};

global_asm!(
    ".pushsection .tbss.profiler_thread_words, \"awT\", @nobits",
    ".globl profiler_thread_words",
    ".hidden profiler_thread_words",
    ".type profiler_thread_words, @tls_object",
    ".balign 8",
    "profiler_thread_words: .zero 32",
    ".size profiler_thread_words, 32",
    ".popsection",
);

/// The word of this number, which begins as 0. Only the thread and its signal handlers touch it.
pub struct ThreadWord<const NUMBER: usize>;

#[inline(always)]
fn offset() -> usize {
    let offset;
    // SAFETY: it reads a word that the loader has set for good.
    unsafe {
        asm!("mov {}, [rip + profiler_thread_words@GOTTPOFF]", out(reg) offset, options(pure, nomem, nostack, preserves_flags))
    };
    offset
}

impl<const NUMBER: usize> ThreadWord<NUMBER> {
    const AT: usize = 8 * [0, 1, 2, 3][NUMBER];

    #[inline(always)]
    pub fn get(self) -> usize {
        let value;
        // SAFETY: the word is the thread's own.
        unsafe {
            asm!("mov {}, fs:[{} + {}]", lateout(reg) value, in(reg) offset(), const Self::AT, options(readonly, nostack, preserves_flags))
        };
        value
    }

    #[inline(always)]
    pub fn set(self, value: usize) {
        // SAFETY: the word is the thread's own.
        unsafe {
            asm!("mov fs:[{} + {}], {}", in(reg) offset(), const Self::AT, in(reg) value, options(nostack, preserves_flags))
        };
    }
}
