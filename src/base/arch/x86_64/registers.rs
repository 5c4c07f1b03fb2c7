//! The registers of one frame, by their DWARF numbers.

pub const FP: usize = 6;
pub const SP: usize = 7;
pub const PC: usize = 16;
pub const REGISTER_COUNT: usize = 17;

/// A walk loses track of registers as it goes, so each may be unknown.
#[derive(Clone, Copy)]
pub struct Registers {
    values: [u64; REGISTER_COUNT],
    known: u32,
}

impl Registers {
    pub fn all(values: [u64; REGISTER_COUNT]) -> Self {
        Self { values, known: u32::MAX }
    }

    /// All that the kernel tells of a sleeping thread. The frame pointer reads as 0.
    pub fn of_sleeper(pc: u64, sp: u64) -> Self {
        let mut registers = Self::all([0; REGISTER_COUNT]);
        registers.reset(pc, sp, 0);
        registers
    }

    /// Those of the function that this is inlined into, as far as its callers need them.
    #[inline(always)]
    pub fn here() -> Self {
        let mut values = [0_u64; REGISTER_COUNT];
        // SAFETY: it writes within `values`.
        unsafe {
            core::arch::asm!(
                "mov [rdi + 8 * 3], rbx",
                "mov [rdi + 8 * 6], rbp",
                "mov [rdi + 8 * 7], rsp",
                ".irp number, 12, 13, 14, 15",
                "mov [rdi + 8 * \\number], r\\number",
                ".endr",
                "lea rax, [rip]",
                "mov [rdi + 8 * 16], rax",
                in("rdi") values.as_mut_ptr(), out("rax") _, options(nostack),
            );
        }
        Self::all(values)
    }

    /// Moves to another frame, forgetting all other registers.
    #[inline]
    pub fn reset(&mut self, pc: u64, sp: u64, fp: u64) {
        (self.values[PC], self.values[SP], self.values[FP]) = (pc, sp, fp);
        self.known = 1 << PC | 1 << SP | 1 << FP;
    }

    pub fn get(&self, number: usize) -> Option<u64> {
        let value = *self.values.get(number)?;
        (self.known >> number & 1 == 1).then_some(value)
    }

    pub fn set(&mut self, number: usize, value: Option<u64>) {
        if let Some(slot) = self.values.get_mut(number) {
            *slot = value.unwrap_or(0);
            self.known = self.known & !(1 << number) | u32::from(value.is_some()) << number;
        }
    }

    pub fn pc(&self) -> u64 {
        self.values[PC]
    }

    pub fn sp(&self) -> u64 {
        self.values[SP]
    }

    pub fn fp(&self) -> u64 {
        self.values[FP]
    }
}
