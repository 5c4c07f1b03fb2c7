//! The names of a profile's windows, and the record of which files are ours to delete.

use crate::base::format::PID_MARK;
use crate::base::os::file::{self, Identity};
use crate::base::os::{Errno, Result, memory, process};
use crate::base::text::Path;
use crate::options::{NUMBER_MARK, TIME_MARK, utc_time};
use std::ffi::CStr;

/// How many names that are taken it passes over.
const MAX_ATTEMPTS: u64 = 1_000_000;

#[derive(Clone, Copy)]
struct Name {
    number: u64,
    /// Seconds since 1970.
    time: u64,
    /// Added after a dot if it is not 0, to a name that has no number.
    suffix: u64,
}

/// A file as we left it.
#[derive(Clone, Copy)]
struct Finished {
    name: Name,
    identity: Identity,
    changed: [i64; 2],
}

pub(super) struct Series {
    pattern: Path,
    is_descendant: bool,
    current: Name,
    is_published: bool,
    /// A ring, which is a mapping of its own. It is empty if every file is kept.
    kept: Option<&'static mut [Finished]>,
    finished: usize,
}

fn c_str(path: &Path) -> Result<&CStr> {
    path.as_c_str().ok_or(Errno(libc::ENAMETOOLONG))
}

pub(super) fn is_replaceable(path: &Path) -> bool {
    c_str(path)
        .and_then(file::link_status)
        .map_or(true, |status| status.st_mode & libc::S_IFMT == libc::S_IFREG)
}

pub(super) fn remove(path: &Path) {
    let _ = c_str(path).and_then(file::remove);
}

impl Series {
    pub const NONE: Self = Self {
        pattern: Path::new(),
        is_descendant: false,
        current: Name { number: 0, time: 0, suffix: 0 },
        is_published: false,
        kept: None,
        finished: 0,
    };

    pub fn begin(&mut self, pattern: &[&[u8]], keep: Option<usize>) -> Result<()> {
        self.pattern.truncate(0);
        pattern.iter().for_each(|piece| _ = self.pattern.push(piece));
        self.forget();
        // SAFETY: each ring is a mapping that only this refers to, and all zeros is a valid entry.
        unsafe {
            if let Some(old) = self.kept.take() {
                memory::unmap(old.as_ptr() as usize, size_of_val(old));
            }
            if let Some(keep) = keep {
                let address = memory::map(keep * size_of::<Finished>())?;
                self.kept = Some(std::slice::from_raw_parts_mut(address as *mut Finished, keep));
            }
        }
        Ok(())
    }

    pub fn forget(&mut self) {
        (self.current.number, self.is_published, self.finished) = (0, false, 0);
    }

    fn path(&self, name: Name) -> Path {
        let (mut path, pattern, pid) = (Path::new(), self.pattern.as_bytes(), process::pid() as u64);
        for &byte in pattern {
            match byte {
                PID_MARK => path.decimal(pid),
                NUMBER_MARK => path.decimal(name.number),
                TIME_MARK => path.push(utc_time(name.time).as_bytes()),
                _ => path.push(&[byte]),
            };
        }
        if self.is_descendant && !pattern.contains(&PID_MARK) {
            path.push(b"_").decimal(pid);
        }
        if name.suffix != 0 {
            path.push(b".").decimal(name.suffix);
        }
        path
    }

    /// Begins the next file, and returns its hidden name.
    pub fn open(&mut self, time: u64, is_descendant: bool) -> Path {
        let number = self.current.number + u64::from(self.is_published);
        (self.current, self.is_published, self.is_descendant) =
            (Name { number, time, suffix: 0 }, false, is_descendant);
        let (path, mut hidden) = (self.path(self.current), Path::new());
        let folder = path.as_bytes().iter().rposition(|&byte| byte == b'/').map_or(0, |slash| slash + 1);
        let (folder, name) = path.as_bytes().split_at(folder);
        hidden.push(folder).push(b".").push(name).push(b".part");
        hidden
    }

    /// Returns the file's new name, or None if it has that already. Unless it `replaces`, it takes the first that is free.
    pub fn publish(&mut self, hidden: &Path, replaces: bool) -> Result<Option<Path>> {
        if self.is_published {
            // An `exec` has failed, and the file has been written since.
            if let Some((ring, now)) = self.kept.as_deref_mut().zip(Finished::of(self.current, hidden)) {
                ring[self.finished.wrapping_sub(1) % ring.len()] = now;
            }
            return Ok(None);
        }
        for _ in 0..MAX_ATTEMPTS {
            let path = self.path(self.current);
            let rename = if replaces { file::rename } else { file::rename_to_free };
            match rename(c_str(hidden)?, c_str(&path)?) {
                Err(Errno(libc::EEXIST)) if self.pattern.as_bytes().contains(&NUMBER_MARK) => {
                    self.current.number += 1
                }
                Err(Errno(libc::EEXIST)) => self.current.suffix += 1,
                outcome => {
                    outcome?;
                    self.is_published = true;
                    self.keep_newest(&path);
                    return Ok(Some(path));
                }
            }
        }
        Err(Errno(libc::EEXIST))
    }

    fn keep_newest(&mut self, path: &Path) {
        let Some((ring, newest)) = self.kept.as_deref_mut().zip(Finished::of(self.current, path)) else {
            return;
        };
        let was_full = self.finished >= ring.len();
        let oldest = std::mem::replace(&mut ring[self.finished % ring.len()], newest);
        self.finished += 1;
        let path = self.path(oldest.name);
        let is_as_left = |now: Finished| (now.identity, now.changed) == (oldest.identity, oldest.changed);
        if was_full && Finished::of(oldest.name, &path).is_some_and(is_as_left) {
            remove(&path);
        }
    }
}

impl Finished {
    /// A new file can get the identity of one that was deleted, so the time counts too.
    fn of(name: Name, path: &Path) -> Option<Self> {
        let status = c_str(path).and_then(file::link_status).ok()?;
        Some(Self { name, identity: Identity::of(&status), changed: [status.st_mtime, status.st_mtime_nsec] })
    }
}
