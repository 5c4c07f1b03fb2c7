mod code;
mod context;
mod flow;
mod frame;
mod framehop_probe;
pub mod go;
pub mod hotspot;
mod instruction;
mod jump;
mod machine;
mod registers;
mod resume_flag;
mod rule;
mod sampled;
mod shadow_stack;
mod syscall;
mod thread_words;
mod vectors;

pub use code::*;
pub use context::*;
pub use flow::*;
pub use frame::Frame;
pub use framehop_probe::*;
pub use instruction::{Effect, MAX_INSTRUCTION_BYTES, decode};
pub use jump::*;
pub use machine::*;
pub use registers::*;
pub use resume_flag::detect_signs_of_faults;
pub use rule::Rule;
pub use sampled::*;
pub use shadow_stack::*;
pub use syscall::*;
pub use vectors::*;

/// The least and the most that `page_size` can be.
pub const MIN_PAGE: usize = 4 << 10;
pub const MAX_PAGE: usize = MIN_PAGE;
/// User addresses fit in this many bits unless a program asks for more.
pub const ADDRESS_BITS: u32 = 47;
pub const ELF_MACHINE: u16 = libc::EM_X86_64;
/// The first Linux whose CPU timers wait for the return to user mode (`POSIX_CPU_TIMERS_TASK_WORK`).
pub const FIRST_WITH_LATE_TIMERS: [u64; 2] = [5, 9];
/// The kernel's code is from here up.
pub const KERNEL_START: u64 = 0xffff_8000_0000_0000;
/// What `signal_frame_bytes` is on most machines.
pub const USUAL_SIGNAL_FRAME_BYTES: usize = 4 << 10;
/// The bytes below the stack pointer that a function may use.
pub const RED_ZONE: usize = 128;
pub const IS_TLS_ABOVE_THREAD_POINTER: bool = false;
/// Whether libc's `sigaction` gives every handler its own restorer.
pub const DOES_LIBC_SET_RESTORER: bool = true;
/// A breakpoint fires before its instruction. If a handler runs then, it fires this many times more.
pub const REPEATED_HITS: u64 = 0;
/// Whether `Context::was_in_kernel` can nearly always tell a page fault from an interrupt.
pub const DO_FAULTS_SHOW: bool = true;
/// Whether a system call's first argument is still in its register afterwards.
pub const DO_CALLS_KEEP_ARGUMENTS: bool = true;
/// Whether a frame can hold vectors whose length depends on the machine.
pub const HAS_SCALABLE_FRAMES: bool = false;
