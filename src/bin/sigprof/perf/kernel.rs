//! Where the kernel's code is, which boot it belongs to, and what it says of itself.

use std::fs;

/// On x86-64 and aarch64, no user address is this high.
pub const START: u64 = 0xff00 << 48;

/// It stands for the build id in a profile that we record, since addresses change at each boot.
pub fn boot_id() -> String {
    setting("random/boot_id").unwrap_or_default().replace('-', "")
}

pub fn setting(name: &str) -> Option<String> {
    Some(fs::read_to_string(format!("/proc/sys/kernel/{name}")).ok()?.trim().into())
}
