//! The folder in which the recorded processes leave their files.

use crate::aggregate::{Merger, Pick};
use crate::formats;
use crate::profile::recording::{LEASE_FILE, REFUSAL_FILE};
use crate::profile::{Metric, Profile, SampleTypes};
use crate::symbols::perf_map;
use crate::terminal::{Progress, warn};
use anyhow::{Context, Result};
use nix::unistd::geteuid;
use std::fs::{self, Permissions};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use tempfile::TempDir;

/// It is removed when dropped.
pub struct Folder {
    outer: TempDir,
    /// Root's commands may become other users. They can write here, but only if they were told its name.
    inner: PathBuf,
}

fn is_profile(entry: &fs::DirEntry) -> bool {
    entry.file_name() != REFUSAL_FILE && entry.file_name() != LEASE_FILE
}

impl Folder {
    pub fn create() -> Result<Self> {
        let create = || -> std::io::Result<Self> {
            let private = Permissions::from_mode(0o700);
            let outer = tempfile::Builder::new().prefix("sigprof-record.").permissions(private).tempdir()?;
            let inner = tempfile::Builder::new().prefix("").rand_bytes(24).tempdir_in(&outer)?.keep();
            if geteuid().is_root() {
                fs::set_permissions(&outer, Permissions::from_mode(0o711))?;
                fs::set_permissions(&inner, Permissions::from_mode(0o1733))?;
            }
            Ok(Self { outer, inner })
        };
        create().context("cannot make a temporary folder; set TMPDIR to a folder that you can write")
    }

    pub fn path(&self) -> &Path {
        &self.inner
    }

    /// The value of the library's `file` option.
    pub fn file_template(&self) -> Vec<u8> {
        let pieces: Vec<&[u8]> = self.inner.as_os_str().as_bytes().split(|&byte| byte == b'%').collect();
        [&pieces.join(&b"%%"[..])[..], b"/%p.pb"].concat()
    }

    /// The sum of what has been saved so far. The process `first` is taken for the main program.
    pub fn collect(&self, first: u32) -> Result<Profile> {
        let mut files = Vec::new();
        for entry in
            fs::read_dir(&self.inner).with_context(|| format!("cannot read {}", self.inner.display()))?
        {
            let entry = entry?;
            // A process that was killed at once may have written nothing.
            if is_profile(&entry)
                && entry.metadata().is_ok_and(|status| status.is_file() && status.len() != 0)
            {
                files.push(entry.path());
            }
        }
        let first = self.inner.join(format!("{first}.pb"));
        files.sort_by(|a, b| (*a != first, a).cmp(&(*b != first, b)));

        let (mut merger, progress) = (Merger::default(), Progress::start("collecting"));
        for (index, file) in files.iter().enumerate() {
            progress.set(format!("collecting process {} of {}", index + 1, files.len()));
            let named = formats::read(file, Pick::All).and_then(|profile| perf_map::add_names(profile, file));
            if let Err(error) = named.and_then(|profile| merger.add(profile)) {
                warn(format_args!("a process is left out: {error:#}"));
            }
        }
        let profile = merger.finish();
        Ok(if profile.types == SampleTypes::default() {
            Profile { types: SampleTypes::of_event(Metric::cpu(), 0), ..profile }
        } else {
            profile
        })
    }

    /// Why the last process did not start to record, if none has.
    pub fn refusal(&self) -> Option<String> {
        let has_others = fs::read_dir(&self.inner).ok()?.flatten().any(|entry| is_profile(&entry));
        fs::read_to_string(self.inner.join(REFUSAL_FILE)).ok().filter(|_| !has_others)
    }

    /// Returns where the files are.
    pub fn keep(self) -> PathBuf {
        let _ = fs::remove_file(self.inner.join(LEASE_FILE));
        let _ = self.outer.keep();
        self.inner
    }
}
