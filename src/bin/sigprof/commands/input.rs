//! Reads the profiles that a command was given.

use crate::profile::{Merger, Profile};
use crate::terminal::Progress;
use crate::{formats, symbols};
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};

/// Their sum, with names.
pub fn load(paths: &[PathBuf]) -> Result<Profile> {
    let mut profile = read_all(paths)?;
    symbols::add_names(&mut profile);
    Ok(profile)
}

fn read_all(paths: &[PathBuf]) -> Result<Profile> {
    let progress = Progress::start("reading");
    let read = |path: &Path| {
        progress.set(format!("reading {}", path.display()));
        formats::read(path)
    };
    if let [only] = paths {
        return read(only);
    }
    let mut merger = Merger::default();
    for path in paths {
        merger.add(read(path)?).with_context(|| format!("cannot add {}", path.display()))?;
    }
    Ok(merger.finish())
}
