//! Registers, signal frames and calls.

#[path = "../../../sampler/arch/x86_64/code.rs"]
mod code;
#[path = "../../../sampler/arch/x86_64/context.rs"]
mod context;
#[path = "../../../sampler/arch/x86_64/registers.rs"]
mod registers;

pub use code::{CALL_BYTES, Callee, SIGRETURN_CODE, SIGRETURN_STOPS, callee};
pub use context::Context;
pub use registers::{FP, PC, REGISTER_COUNT, Registers, SP};

pub const MACHINE: object::elf::Machine = object::elf::EM_X86_64;
pub const RED_ZONE: usize = 128;
/// For each DWARF number, perf's own from `asm/perf_regs.h`.
pub const PERF_REGISTERS: [u32; REGISTER_COUNT] = [0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8];
