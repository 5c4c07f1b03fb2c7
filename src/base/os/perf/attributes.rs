//! What to ask the kernel for.

pub const TYPE_HARDWARE: u32 = 0;
pub const TYPE_SOFTWARE: u32 = 1;
pub const TYPE_TRACEPOINT: u32 = 2;
pub const TYPE_CACHE: u32 = 3;
pub const TYPE_RAW: u32 = 4;
pub const TYPE_BREAKPOINT: u32 = 5;
pub const TASK_CLOCK: u64 = 1;
pub const BREAK_ON_EXECUTION: u32 = 4;

pub const DISABLED: u64 = 1 << 0;
pub const EXCLUDE_USER: u64 = 1 << 4;
pub const EXCLUDE_KERNEL: u64 = 1 << 5;
pub const EXCLUDE_HYPERVISOR: u64 = 1 << 6;
pub const PRECISION_SHIFT: u32 = 15;
pub const EXCLUDE_USER_CALLERS: u64 = 1 << 22;
pub const REMOVE_ON_EXEC: u64 = 1 << 36;
/// The kernel sends SIGTRAP when the thread next returns to user mode, so it interrupts nothing.
pub const TRAP: u64 = 1 << 37;

pub const SAMPLE_CALLERS: u64 = 1 << 5;
pub const SAMPLE_USER_REGISTERS: u64 = 1 << 12;

pub const ATTRIBUTE_WORDS: usize = 16;

/// `perf_event_attr`. An older kernel takes it if the fields that it does not know are 0.
#[repr(C)]
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Attributes {
    pub kind: u32,
    pub size: u32,
    pub config: u64,
    pub period: u64,
    pub sample_type: u64,
    pub read_format: u64,
    pub flags: u64,
    pub wakeup_events: u32,
    pub breakpoint_type: u32,
    pub breakpoint_address: u64,
    pub breakpoint_length: u64,
    pub branch_sample_type: u64,
    pub user_registers: u64,
    pub unused: [u64; 4],
    /// What a trap carries.
    pub signal_value: u64,
}

impl Attributes {
    pub fn has_flag(&self, flag: u64) -> bool {
        self.flags & flag != 0
    }

    pub fn is_hardware(&self) -> bool {
        [TYPE_HARDWARE, TYPE_CACHE, TYPE_RAW].contains(&self.kind)
    }

    pub fn to_words(self) -> [u64; ATTRIBUTE_WORDS] {
        // SAFETY: both are integers with no padding.
        unsafe { core::mem::transmute(self) }
    }

    pub fn from_words(words: [u64; ATTRIBUTE_WORDS]) -> Self {
        // SAFETY: as above.
        unsafe { core::mem::transmute(words) }
    }
}
