//! Reads the profiles that a command was given.

use crate::profile::{Merger, Profile};
use crate::selection::Selection;
use crate::terminal::{Progress, warn};
use crate::{formats, symbols};
use anyhow::{Context, Result};
use std::path::{Path, PathBuf};

/// Their sum, with names.
pub fn load(paths: &[PathBuf], selection: &Selection) -> Result<Profile> {
    let mut profile = read_all(paths, selection.event.as_deref())?;
    symbols::add_names(&mut profile);
    Ok(profile)
}

/// What is selected of their sum, with the groups as root frames.
pub fn load_selected(paths: &[PathBuf], selection: &Selection) -> Result<Profile> {
    let mut profile = load(paths, selection)?;
    let filter = selection.filter(&[&profile])?;
    filter.apply(&mut profile)?;
    selection.grouping.add_root_frames(&mut profile)?;
    if profile.is_empty() {
        warn(filter.why_empty());
    }
    Ok(profile)
}

fn read_all(paths: &[PathBuf], event: Option<&str>) -> Result<Profile> {
    let progress = Progress::start("reading");
    let read = |path: &Path| {
        progress.set(format!("reading {}", path.display()));
        symbols::perf_map::add_names(formats::read_event(path, event)?, path)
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
