//! `sigprof report`.

use super::input;
use crate::formats;
use crate::report::{self, Lines, Overview, Scale, Table, Top, Tree};
use crate::selection::Selection;
use crate::terminal;
use anyhow::{Result, ensure};
use std::path::PathBuf;

/// Shows where the time went: by function, as a call tree, or by source line
#[derive(clap::Args)]
pub struct Arguments {
    /// The profiles to add together
    #[arg(value_name = "FILE", default_value = "profile.pb.gz")]
    files: Vec<PathBuf>,
    /// What to show
    #[arg(long, value_enum, default_value = "top")]
    format: Format,
    /// Count samples instead of adding up their values
    #[arg(long)]
    samples: bool,
    /// The most rows in a table, or 0 for all [default: 30; in a tree, the calls of 0.5% or more]
    #[arg(short = 'n', long, value_name = "ROWS")]
    limit: Option<usize>,
    #[command(flatten)]
    selection: Selection,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    /// The hottest functions
    Top,
    /// The call tree, from the roots down
    Tree,
    /// The hottest source lines, with their text
    Lines,
    /// A line for each stack, as flame graph tools read
    Folded,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let Arguments { files, format, samples, limit, selection } = arguments;
    if let Format::Folded = format {
        ensure!(limit.unwrap_or(0) == 0, "--limit is for tables; folded output always has every stack");
        let profile = input::load_selected(&files, &selection)?;
        return terminal::print(|out| formats::write_folded(&profile, samples, out));
    }

    let mut profile = input::load(&files)?;
    let (overview, scale) = (Overview::of(&profile), Scale::of(&profile, samples));
    let filter = selection.filter(&[&profile])?;
    filter.apply(&mut profile)?;
    let groups = selection.grouping.split(&profile)?;
    let table: &mut dyn Table = match format {
        Format::Tree => &mut Tree::new(&profile, &scale),
        Format::Lines => &mut Lines::new(&profile, &scale),
        Format::Top | Format::Folded => &mut Top::new(&profile, &scale),
    };
    terminal::print(|out| {
        overview.write("Total", &profile, out)?;
        if profile.is_empty() {
            writeln!(out, "({})", filter.why_empty())?;
        }
        Ok(report::write_groups(&profile, groups, table, &scale, limit, out)?)
    })
}
