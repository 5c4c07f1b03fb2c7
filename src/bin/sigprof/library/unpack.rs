//! Puts the shared library where the loader can find it, and no other user can replace it.
//!
//! It stays there, because a recorded command may leave processes behind that start further programs.

use super::SHARED;
use crate::output_file::Draft;
use anyhow::{Context, Result, bail, ensure};
use nix::sys::statvfs::{FsFlags, statvfs};
use nix::unistd::geteuid;
use std::env;
use std::fs::{self, Permissions};
use std::io::{ErrorKind, Write};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

const STICKY: u32 = 0o1000;
const OTHERS_WRITE: u32 = 0o022;
const OTHERS_ENTER: u32 = 0o001;

pub fn unpacked() -> Result<PathBuf> {
    let absolute = |name: &str| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let cache = absolute("XDG_CACHE_HOME").or_else(|| Some(absolute("HOME")?.join(".cache")));
    let own_name = format!("sigprof-{}", geteuid());
    let places = [
        cache.map(|cache| (cache, "sigprof")),
        absolute("TMPDIR").map(|folder| (folder, &*own_name)),
        Some(("/var/tmp".into(), &own_name)),
        Some(("/tmp".into(), &own_name)),
    ];
    let mut refusals = Vec::new();
    for (parent, name) in places.into_iter().flatten() {
        match unpack_in(&parent, name) {
            Ok(library) => return Ok(library),
            Err(error) => refusals.push(format!("{}: {error:#}", parent.join(name).display())),
        }
    }
    bail!("cannot unpack the library ({}); set XDG_CACHE_HOME to a folder of your own", refusals.join("; "))
}

fn unpack_in(parent: &Path, name: &str) -> Result<PathBuf> {
    if let Some(above) = parent.parent().filter(|_| !parent.exists()) {
        check_place(&above.canonicalize()?)?;
        create_folder(parent)?;
    }
    let parent = parent.canonicalize()?;
    check_place(&parent)?;
    let folder = parent.join(name);
    create_folder(&folder)?;
    let status = folder.symlink_metadata()?;
    ensure!(status.is_dir() && is_only_ours(&status), "it is not a folder that only you can change");

    let mut checksum = flate2::Crc::new();
    checksum.update(SHARED);
    let library = folder.join(format!("libsigprof-{:08x}.so", checksum.sum()));
    let is_sound = library.symlink_metadata().is_ok_and(|status| status.is_file() && is_only_ours(&status))
        && fs::read(&library).is_ok_and(|bytes| bytes == SHARED);
    if !is_sound {
        let draft = Draft::new_in(&folder, 0o600)?;
        draft.file().write_all(SHARED)?;
        draft.file().set_permissions(Permissions::from_mode(0o755))?;
        draft.persist(&library)?;
    }
    Ok(library)
}

fn is_only_ours(status: &fs::Metadata) -> bool {
    status.uid() == geteuid().as_raw() && status.mode() & OTHERS_WRITE == 0
}

fn create_folder(folder: &Path) -> Result<()> {
    match fs::DirBuilder::new().mode(0o755).create(folder) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
        outcome => Ok(outcome.and_then(|()| fs::set_permissions(folder, Permissions::from_mode(0o755)))?),
    }
}

/// `place` has no links in it.
fn check_place(place: &Path) -> Result<()> {
    let is_special = |byte: &u8| b" :$".contains(byte);
    ensure!(!place.as_os_str().as_bytes().iter().any(is_special), "LD_PRELOAD cannot hold a space, : or $");
    ensure!(!statvfs(place)?.flags().contains(FsFlags::ST_NOEXEC), "it is mounted noexec");
    for folder in place.ancestors() {
        let status = folder.metadata().with_context(|| folder.display().to_string())?;
        let is_trusted = [0, geteuid().as_raw()].contains(&status.uid())
            && (status.mode() & OTHERS_WRITE == 0 || status.mode() & STICKY != 0);
        ensure!(is_trusted, "other users can change {}", folder.display());
        // Root's commands may start programs as other users, whose loader would complain.
        ensure!(
            !geteuid().is_root() || status.mode() & OTHERS_ENTER != 0,
            "other users cannot enter {}",
            folder.display()
        );
    }
    Ok(())
}
