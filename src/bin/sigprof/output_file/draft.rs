//! A file that gets its name only when it is whole, and that nothing is left of otherwise.

use super::on_signal::Removal;
use nix::fcntl::{AT_FDCWD, AtFlags};
use nix::unistd::linkat;
use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::fd::AsRawFd;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};
use tempfile::TempPath;

pub struct Draft {
    file: File,
    folder: PathBuf,
    /// None if the file has no name, so that not even SIGKILL can leave it behind.
    name: Option<TemporaryName>,
}

/// It is removed when dropped, and when a signal ends the process.
struct TemporaryName {
    path: TempPath,
    _removal: Removal,
}

impl Draft {
    /// The umask applies to `mode`.
    pub fn new_in(folder: &Path, mode: u32) -> io::Result<Self> {
        let mut options = File::options();
        options.write(true).mode(mode);
        // NFS and others have no O_TMPFILE, and only /proc lets an ordinary user link such a file.
        let unnamed = options.clone().custom_flags(libc::O_TMPFILE).open(folder);
        if let Some(file) = unnamed.ok().filter(|file| path_in_proc(file).exists()) {
            return Ok(Self { file, folder: folder.into(), name: None });
        }
        let (file, name) = TemporaryName::make_in(folder, |path| options.create_new(true).open(path))?;
        Ok(Self { file, folder: folder.into(), name: Some(name) })
    }

    pub fn file(&self) -> &File {
        &self.file
    }

    /// It opens the file, in this process.
    pub fn path(&self) -> PathBuf {
        self.name.as_ref().map_or_else(|| path_in_proc(&self.file), |name| name.path.to_path_buf())
    }

    /// Replaces any file at `target`, which is in the same folder.
    pub fn persist(self, target: &Path) -> io::Result<()> {
        let source = self.path();
        let link =
            |to: &Path| io::Result::Ok(linkat(AT_FDCWD, &source, AT_FDCWD, to, AtFlags::AT_SYMLINK_FOLLOW)?);
        let name = match self.name {
            Some(name) => name,
            None => match link(target) {
                // Only a rename can replace a file.
                Err(error) if error.kind() == ErrorKind::AlreadyExists => {
                    TemporaryName::make_in(&self.folder, link)?.1
                }
                outcome => return outcome,
            },
        };
        Ok(name.path.persist(target)?)
    }
}

impl TemporaryName {
    fn make_in<T>(folder: &Path, mut make: impl FnMut(&Path) -> io::Result<T>) -> io::Result<(T, Self)> {
        let make = |path: &Path| {
            let removal = Removal::of(path);
            Ok((make(path)?, removal))
        };
        let ((made, removal), path) =
            tempfile::Builder::new().prefix(".sigprof-").make_in(folder, make)?.into_parts();
        Ok((made, Self { path, _removal: removal }))
    }
}

fn path_in_proc(file: &File) -> PathBuf {
    format!("/proc/self/fd/{}", file.as_raw_fd()).into()
}
