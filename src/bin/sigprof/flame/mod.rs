//! Flame graphs of one profile, or of the change between two: a picture, and a page to explore.

mod graph;
mod svg;
mod svg_layout;
mod svg_paint;

use crate::profile::Profile;
use crate::profile::flame::page;
use anyhow::{Result, bail};
use graph::Graph;
use std::io::Write;
use std::path::Path;

pub fn write_svg(profile: &Profile, out: &mut dyn Write) -> Result<()> {
    svg::write(&Graph::of(profile), out)
}

pub fn write_html(profile: &Profile, out: &mut dyn Write) -> Result<()> {
    Ok(out.write_all(page(&[profile]).as_bytes())?)
}

/// Takes the profile before and the one after, which must measure the same thing.
type DiffWriter = fn(&Profile, &Profile, &mut dyn Write) -> Result<()>;

pub fn diff_writer_for(path: &Path) -> Result<DiffWriter> {
    match path.extension().unwrap_or_default().to_ascii_lowercase().to_str() {
        Some("svg") => Ok(write_diff_svg),
        Some("html") => Ok(write_diff_html),
        _ => bail!("cannot tell the format of {}: its name must end in .html or .svg", path.display()),
    }
}

fn write_diff_svg(before: &Profile, after: &Profile, out: &mut dyn Write) -> Result<()> {
    svg::write(&Graph::of_change(before, after), out)
}

fn write_diff_html(before: &Profile, after: &Profile, out: &mut dyn Write) -> Result<()> {
    Ok(out.write_all(page(&[before, after]).as_bytes())?)
}
