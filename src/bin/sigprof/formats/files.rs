//! What the readers of all formats say of a file that they were given.

use super::NOT_A_PROFILE;
use anyhow::{Result, ensure};
use std::borrow::Cow;
use std::fs::File;
use std::path::Path;

pub const NEEDS_A_FILE: &str =
    "its processor trace cannot be added up from stdin or a pipe; give it as a file";

pub fn name_of(path: &Path) -> Cow<'_, str> {
    if path == "-" { "stdin".into() } else { path.to_string_lossy() }
}

pub fn refuse_folder(file: File) -> Result<File> {
    ensure!(!file.metadata()?.is_dir(), "{NOT_A_PROFILE} but a folder");
    Ok(file)
}
