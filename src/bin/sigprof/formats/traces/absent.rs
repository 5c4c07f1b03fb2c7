//! Stands in for the decoder in a build without it.

use crate::profile::Profile;
use anyhow::{Result, bail};
use std::fs::File;
use std::path::Path;

const ADVICE: &str = "this sigprof was built without the Intel PT decoder; install cmake and libclang, \
                      and add `--features intel-pt` to `cargo install`";

pub fn print_events(_: &Path) -> Result<()> {
    bail!(ADVICE)
}

pub fn write_timeline(_: &Path, _: &Path) -> Result<()> {
    bail!(ADVICE)
}

pub fn read_profile(_: &File) -> Result<(Profile, Vec<String>)> {
    bail!(ADVICE)
}
