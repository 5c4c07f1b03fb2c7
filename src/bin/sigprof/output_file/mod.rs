//! Writes a file whole or not at all.

mod draft;
mod on_signal;

pub use draft::Draft;

use anyhow::{Context, Result, bail};
use std::fs::{self, File, Permissions};
use std::io::{BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

/// An older file stays as it was unless all goes well. A device or a pipe is written to directly.
pub fn write(path: &Path, fill: impl FnOnce(&mut dyn Write) -> Result<()>) -> Result<()> {
    let fill = |file: &File| -> Result<()> {
        let mut writer = BufWriter::with_capacity(1 << 16, file);
        fill(&mut writer)?;
        Ok(writer.flush()?)
    };
    let replace = || match Replacement::of(path)? {
        None => fill(&File::options().write(true).open(path)?),
        Some(Replacement { draft, target }) => {
            fill(draft.file())?;
            // Some file systems report a full disk only now.
            draft.file().sync_data()?;
            Ok(draft.persist(&target)?)
        }
    };
    replace().with_context(|| cannot_write(path))
}

/// Fails as `write` would for want of a folder or a permission, and changes nothing.
pub fn check(path: &Path) -> Result<()> {
    Replacement::of(path).map(drop).with_context(|| cannot_write(path))
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

struct Replacement {
    draft: Draft,
    /// Where any links lead.
    target: PathBuf,
}

impl Replacement {
    /// None if `path` is a device or a pipe.
    fn of(path: &Path) -> Result<Option<Self>> {
        let old = fs::metadata(path).ok();
        match &old {
            Some(old) if old.is_dir() => bail!("it is a folder"),
            Some(old) if !old.is_file() => return Ok(None),
            // Renaming would get round a file that is read-only.
            Some(_) => drop(File::options().write(true).open(path)?),
            None => {}
        }
        let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
        let folder = target.parent().context("it has no folder")?;
        let draft = Draft::new_in(folder, 0o666)?;
        if let Some(old) = old {
            draft.file().set_permissions(Permissions::from_mode(old.permissions().mode() & 0o777))?;
        }
        Ok(Some(Self { draft, target }))
    }
}
