//! Tells one kernel from another.

use super::Bytes;
use std::fs;

/// On x86-64 and aarch64, no user address is this high.
pub const START: u64 = 0xff00 << 48;

/// It stands for the build id in a profile that we record, since addresses change at each boot.
pub fn boot_id() -> String {
    fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default().trim().replace('-', "")
}

/// Of the running kernel, as perf records it.
pub fn build_id() -> Option<String> {
    const NT_GNU_BUILD_ID: u32 = 3;
    let notes = fs::read("/sys/kernel/notes").ok()?;
    let mut notes = Bytes(&notes);
    loop {
        let (name_length, length, kind) = (u64::from(notes.u32()?), u64::from(notes.u32()?), notes.u32()?);
        let name = notes.take(name_length.next_multiple_of(4))?.text();
        let value = notes.take(length.next_multiple_of(4))?.take(length)?;
        if (name, kind) == (b"GNU", NT_GNU_BUILD_ID) {
            return Some(value.hex());
        }
    }
}
