//! Opens a file in which a JIT lists its code. Anyone may have put it there.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::Path;

/// `exit` flushes the JIT's streams after the library's last save.
pub const EXIT_NS: u64 = 100_000_000;

#[derive(Clone, Copy, PartialEq)]
pub enum Links {
    Follow,
    Refuse,
}

pub fn refuse<T>(reason: impl Into<String>) -> io::Result<T> {
    Err(io::Error::other(reason.into()))
}

/// None if there is none. It must belong to root, to this user or to `owner`, who made the profile.
pub fn open(
    path: &Path,
    links: Links,
    owner: Option<u32>,
    max_bytes: u64,
) -> io::Result<Option<(File, Metadata)>> {
    let regular =
        |status: Metadata| if status.is_file() { Ok(status) } else { refuse("it is not a regular file") };
    let (status, link_flag) = match links {
        Links::Follow => (fs::metadata(path), 0),
        Links::Refuse => (fs::symlink_metadata(path), libc::O_NOFOLLOW),
    };
    match status {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        status => regular(status?)?,
    };
    let file =
        File::options().read(true).custom_flags(link_flag | libc::O_NONBLOCK | libc::O_NOCTTY).open(path)?;
    let status = regular(file.metadata()?)?;
    // SAFETY: no memory is involved.
    let (user, uid) = (unsafe { libc::geteuid() }, status.uid());
    if ![Some(0), Some(user), owner].contains(&Some(uid)) {
        return refuse(format!("it belongs to user {uid}, and neither to you nor to the profile's owner"));
    }
    if status.len() > max_bytes {
        return refuse(format!("it is over the size limit of {} GiB", max_bytes as f64 / f64::from(1 << 30)));
    }
    Ok(Some((file, status)))
}

/// When it was last written, since 1970.
pub fn written_ns(status: &Metadata) -> io::Result<u64> {
    let written = status.modified()?.duration_since(std::time::UNIX_EPOCH).unwrap_or_default();
    Ok(u64::try_from(written.as_nanos()).unwrap_or(u64::MAX))
}
