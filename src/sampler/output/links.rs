//! Opens a file that will be emptied, without following a link that another user may have planted.

use crate::base::os::file::{self, File};
use crate::base::os::{Errno, Result, process};
use crate::base::text::Path;

/// As in the kernel.
const MAX_LINKS: usize = 40;
/// What opening fails with for such a link.
pub const PLANTED: Errno = Errno(libc::EMLINK);

/// A link is followed if it is the caller's, root's or its folder's owner's, or if only that owner can write there.
pub fn open_through_trusted(path: &Path, open: impl Fn(&Path, i32) -> Result<File>) -> Result<File> {
    let mut path = path.clone();
    for _ in 0..MAX_LINKS {
        match open(&path, libc::O_NOFOLLOW) {
            Err(Errno(libc::ELOOP)) => {}
            outcome => return outcome,
        }
        // One descriptor gives both the owner and the target, so the link cannot be swapped in between.
        let link =
            File::open(path.as_c_str().ok_or(Errno(libc::ENAMETOOLONG))?, libc::O_PATH | libc::O_NOFOLLOW)?;
        let status = file::descriptor_status(link.number())?;
        // A link to a descriptor has no path as its target.
        if file::link_status(c"/proc/self").is_ok_and(|proc| proc.st_dev == status.st_dev) {
            return open(&path, 0);
        }
        let length = path.as_bytes().iter().rposition(|&byte| byte == b'/').map_or(0, |slash| slash + 1);
        let folder = file::path_status(path.truncate(length).as_c_str().ok_or(Errno(libc::ENOENT))?)?;
        let is_shared = folder.st_mode & (libc::S_IWGRP | libc::S_IWOTH) != 0;
        if is_shared && ![0, folder.st_uid].contains(&status.st_uid) && status.st_uid != process::user() {
            return Err(PLANTED);
        }
        let mut target = [0; libc::PATH_MAX as usize];
        let bytes = link.link_target(&mut target)?;
        path.truncate(if bytes.starts_with(b"/") { 0 } else { length }).push(bytes);
    }
    Err(Errno(libc::ELOOP))
}
