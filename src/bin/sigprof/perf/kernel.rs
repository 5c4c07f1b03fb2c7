//! Where the kernel's code is, and which boot it belongs to.

use std::fs;

/// On x86-64 and aarch64, no user address is this high.
pub const START: u64 = 0xff00 << 48;

/// It stands for the build id in a profile that we record, since addresses change at each boot.
pub fn boot_id() -> String {
    fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default().trim().replace('-', "")
}
