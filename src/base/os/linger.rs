//! Sockets whose closing waits for the peer to take unsent data.

use super::file::{File, descriptor_status};
use crate::base::text::parse_number;
use core::ops::RangeInclusive;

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

/// False if /proc cannot tell. Call it with all signals blocked.
pub fn is_set_in(numbers: RangeInclusive<u32>) -> bool {
    if numbers.start() == numbers.end() {
        return is_set(*numbers.start() as i32);
    }
    let mut is_found = false;
    if let Ok(folder) = File::open(c"/proc/thread-self/fd", libc::O_RDONLY) {
        let _ = folder.for_each_name(|name| {
            let number = parse_number::<10>(name).filter(|&number| numbers.contains(&(number as u32)));
            is_found = is_found || number.is_some_and(|number| is_set(number as i32));
        });
    }
    is_found
}
