//! Stands in for the decoder in a build without it.

use super::files::NEEDS_A_FILE;
use super::perf_data::{Container, Visitor};
use super::source::Source;
use crate::profile::Profile;
use anyhow::{Context, Result, bail};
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

pub struct Finder<'a>(Option<&'a File>);

impl<'a> Finder<'a> {
    pub fn new(file: Option<&'a File>) -> Self {
        Self(file)
    }

    pub fn visitor(&mut self) -> impl Visitor {
        |_: &Container, _, _: &[u8], _| Ok(())
    }

    pub fn into_profile(self, _: Container, _: Source) -> Result<(Profile, Vec<String>)> {
        self.0.context(NEEDS_A_FILE)?;
        bail!(ADVICE)
    }
}
