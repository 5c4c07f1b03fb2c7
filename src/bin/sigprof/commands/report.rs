//! `sigprof report`.

use super::input;
use crate::aggregate::Pick;
use crate::formats;
use crate::profile::Profile;
use crate::report::{self, Lines, List, Overview, Scale, Table, Top, Tree};
use crate::selection::Selection;
use crate::terminal;
use anyhow::{Result, ensure};
use std::io::Write;
use std::path::PathBuf;

/// Shows where the time went: by function, as a call tree, by source line, or sample by sample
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
    /// The most rows in a table, or 0 for all [default: 30; in a tree, the calls of 0.5% or more; in a list, all]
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
    /// Single samples in time order, with their threads, CPUs and source lines
    List,
}

pub fn run(arguments: Arguments) -> Result<()> {
    let Arguments { files, format, samples, limit, selection } = arguments;
    if let Format::Folded = format {
        ensure!(limit.unwrap_or(0) == 0, "--limit is for tables; folded output always has every stack");
        let profile = input::load_selected(&files, &selection, Pick::Default)?;
        return terminal::print(|out| formats::write_folded(&profile, samples, out));
    }

    let mut profile = input::load(&files, selection.event_or(Pick::Default))?;
    if let Format::List = format {
        List::require_times_in(&profile)?;
    }
    let (overview, scale) = (Overview::of(&profile), Scale::of(&profile, samples));
    let filter = selection.filter(&[&profile])?;
    filter.apply(&mut profile)?;
    let write_header = |profile: &Profile, out: &mut dyn Write| {
        overview.write("Total", profile, out)?;
        if profile.is_empty() { writeln!(out, "({})", filter.why_empty()) } else { Ok(()) }
    };
    if let Format::List = format {
        selection.grouping.add_root_frames(&mut profile)?;
        return terminal::print(|out| {
            write_header(&profile, out)?;
            Ok(List::new(&profile).write(limit, out)?)
        });
    }
    let groups = selection.grouping.split(&profile)?;
    let table: &mut dyn Table = match format {
        Format::Tree => &mut Tree::new(&profile, &scale),
        Format::Lines => &mut Lines::new(&profile, &scale),
        Format::Top | Format::Folded | Format::List => &mut Top::new(&profile, &scale),
    };
    terminal::print(|out| {
        write_header(&profile, out)?;
        Ok(report::write_groups(&profile, groups, table, &scale, limit, out)?)
    })
}
