//! Profiles as files. Inputs are known by their content, and outputs by their names.

use crate::profile::Profile;
use anyhow::{Result, bail};
use std::path::Path;

/// A torn file gives its whole records and a warning. Every error names the file.
pub fn read(path: &Path) -> Result<Profile> {
    bail!("cannot read {}: no format is known", path.display())
}

/// Fails as `write` would because of the name or the folder, and changes nothing.
pub fn check_output(path: &Path) -> Result<()> {
    crate::output_file::check(path)
}

pub fn write(_profile: &Profile, path: &Path) -> Result<()> {
    crate::output_file::write(path, |_| bail!("no format is known"))
}
