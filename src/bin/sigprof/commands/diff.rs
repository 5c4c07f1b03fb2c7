//! `sigprof diff`.

use super::input;
use crate::report::{self, Overview};
use crate::selection::Selection;
use crate::terminal;
use anyhow::{Context, Result, ensure};
use std::path::PathBuf;

/// Shows how the time of each function changed between two profiles
#[derive(clap::Args)]
pub struct Arguments {
    /// The profile to compare against
    before: PathBuf,
    /// The profile whose gains and losses are shown
    after: PathBuf,
    /// The most rows in a table, or 0 for all [default: 30]
    #[arg(short = 'n', long, value_name = "ROWS")]
    limit: Option<usize>,
    #[command(flatten)]
    selection: Selection,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let Arguments { before, after, limit, selection } = arguments;
    let paths = [before, after];
    let [first, second] = paths.each_ref().map(|path| path.display());
    let (mut before, mut after) = (input::load(&paths[..1])?, input::load(&paths[1..])?);
    ensure!(
        before.metric == after.metric,
        "cannot compare them: {first} measures {} in {}, and {second} {} in {}",
        before.metric.name,
        before.metric.unit,
        after.metric.name,
        after.metric.unit
    );
    let cannot_select = |side: usize| format!("cannot select from {}", paths[side].display());
    let overviews = [&before, &after].map(Overview::of);
    let filter = selection.filter(&[&before, &after])?;
    filter.apply(&mut before).with_context(|| cannot_select(0))?;
    filter.apply(&mut after).with_context(|| cannot_select(1))?;

    let profiles = [&before, &after];
    let groups = |side: usize| selection.grouping.split(profiles[side]).with_context(|| cannot_select(side));
    let groups = [groups(0)?, groups(1)?];
    terminal::print(|out| {
        for (side, title) in ["Before", "After"].into_iter().enumerate() {
            overviews[side].write(title, profiles[side], out)?;
            if profiles[side].is_empty() {
                writeln!(out, "  ({})", filter.why_empty())?;
            }
        }
        Ok(report::write_diff(profiles, groups, limit, out)?)
    })
}
