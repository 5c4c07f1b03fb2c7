//! Finds out at its start that a descendant may not write the profile's folder, as after a change of user.
//!
//! Its file is made at the first sample, and a failure there is told only at an orderly exit. Few servers have one.

use nix::errno::Errno;
use std::ffi::{CString, OsStr};
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::Path;

/// The folder of `file`, if no file can be made there for lack of permission.
pub fn closed_folder(file: &[u8]) -> Option<&[u8]> {
    let folder = Path::new(OsStr::from_bytes(file)).parent()?;
    let name = CString::new(folder.as_os_str().as_bytes()).ok()?;
    // SAFETY: the call reads the name.
    let status = unsafe { libc::access(name.as_ptr(), libc::W_OK | libc::X_OK) };
    (Errno::result(status) == Err(Errno::EACCES)).then_some(())?;
    // That is cheap, but ignores capabilities.
    let error = File::options().write(true).custom_flags(libc::O_TMPFILE).open(folder).err()?;
    (error.raw_os_error() == Some(libc::EACCES)).then_some(folder.as_os_str().as_bytes())
}
