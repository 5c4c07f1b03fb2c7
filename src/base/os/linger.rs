//! Sockets whose closing waits for the peer to take unsent data.

use super::file::{File, descriptor_status};
use super::{Result, process};
use crate::base::text::parse_number;
use core::ops::RangeInclusive;

/// Each number takes a system call, and the limit on descriptors can be a billion.
const MAX_PROBED: u64 = 1 << 16;
/// The host may have lowered the limit since it opened the socket.
const LEAST_PROBED: u64 = 1024;

pub fn is_set(fd: i32) -> bool {
    let mut linger = libc::linger { l_onoff: 0, l_linger: 0 };
    let mut length = size_of_val(&linger) as libc::socklen_t;
    if descriptor_status(fd).is_ok_and(|status| status.st_mode & libc::S_IFMT == libc::S_IFSOCK) {
        // SAFETY: the kernel writes within `linger` and `length`.
        let _ = unsafe {
            syscall!(SYS_getsockopt, fd, libc::SOL_SOCKET, libc::SO_LINGER, &raw mut linger, &raw mut length)
        };
    }
    linger.l_onoff != 0 && linger.l_linger != 0
}

/// Call it with all signals blocked.
pub fn is_set_in(numbers: RangeInclusive<u32>) -> bool {
    let (first, last) = (u64::from(*numbers.start()), u64::from(*numbers.end()));
    let listed = (first != last).then(|| is_set_in_listed(&numbers).ok()).flatten();
    listed.unwrap_or_else(|| {
        let probed = process::limit(libc::RLIMIT_NOFILE).clamp(LEAST_PROBED, MAX_PROBED);
        (first..=last.min(probed.max(first))).any(|number| is_set(number as i32))
    })
}

/// It fails without `/proc`, with no number free, and while another thread has shut the gate.
fn is_set_in_listed(numbers: &RangeInclusive<u32>) -> Result<bool> {
    let mut is_found = false;
    File::open(c"/proc/thread-self/fd", libc::O_RDONLY)?.for_each_name(|name| {
        let number = parse_number::<10>(name).filter(|&number| numbers.contains(&(number as u32)));
        is_found = is_found || number.is_some_and(|number| is_set(number as i32));
    })?;
    Ok(is_found)
}
