//! `mlockall`. Our memory would count towards the host's limit, and be filled though most of it is never used.
//!
//! So the host's mappings are locked one by one. `memory::map` keeps later ones of ours out.

use crate::base::maps;
use crate::base::os::file::File;
use crate::base::os::memory::{self, own};
use crate::base::os::process;
use crate::loader::interpose::hooks;
use crate::session::quiet::{quietly, wait_until};
use libc::{MCL_CURRENT, MCL_FUTURE, MCL_ONFAULT, c_int};
use nix::errno::Errno;
use std::ops::Range;

/// Visits each part of the address space that is mapped and not ours. None if `/proc` cannot be read.
fn for_each_of_hosts(mut visit: impl FnMut(Range<usize>)) -> Option<()> {
    let open = || Some(File::open(c"/proc/thread-self/maps", libc::O_RDONLY));
    let file =
        wait_until(|| open().filter(|it| !matches!(it, Err(error) if error.0 == libc::EAGAIN)))?.ok()?;
    file.for_each_line_start::<128>(|line| {
        let Some(maps::Line { addresses, .. }) = maps::parse(line) else { return };
        let (mut start, end) = (addresses.start as usize, addresses.end as usize);
        // The kernel may have joined one of ours to its neighbour.
        while start < end {
            let ours =
                own::all().filter(|ours| ours.end > start && ours.start < end).min_by_key(|ours| ours.start);
            let ours = ours.unwrap_or(end..end);
            if start < ours.start {
                visit(start..ours.start);
            }
            start = ours.end;
        }
    })
    .ok()
}

fn lock_hosts_memory(flags: c_int, real: impl Fn(c_int) -> c_int) -> c_int {
    let (errno, mut bytes) = (Errno::last_raw(), 0);
    if for_each_of_hosts(|range| bytes += range.len() as u64).is_none() {
        return real(flags);
    }
    // This fills nothing. The kernel checks the flags and the rights, and the limit with our memory included.
    if real(flags | MCL_ONFAULT) != 0
        && (Errno::last() != Errno::ENOMEM || bytes > process::limit(libc::RLIMIT_MEMLOCK))
    {
        return -1;
    }
    Errno::set_raw(errno);
    let status = if flags & MCL_FUTURE == 0 { 0 } else { real(flags & !MCL_CURRENT) };
    own::all().for_each(memory::unlock);
    for_each_of_hosts(|range| memory::lock(range, flags & MCL_ONFAULT != 0));
    status
}

hooks! {
    fn mlockall(real, flags: c_int) -> c_int {
        // SAFETY: no memory is involved.
        let real = |flags| unsafe { real(flags) };
        if flags & MCL_CURRENT == 0 { real(flags) } else { quietly(|_| lock_hosts_memory(flags, real)) }
    }
}
