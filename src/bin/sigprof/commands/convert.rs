//! `sigprof convert`.

use super::input;
use crate::formats;
use crate::selection::Selection;
use anyhow::Result;
use std::path::PathBuf;

/// Writes profiles in another format, such as a flame graph
#[derive(clap::Args)]
pub struct Arguments {
    /// The profiles to add together
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Its ending chooses the format: .html, .svg, .pb.gz, .pb, .prof, .folded, .callgrind or .pgdata
    #[arg(short, long)]
    output: PathBuf,
    #[command(flatten)]
    selection: Selection,
}

pub fn run(arguments: Arguments) -> Result<()> {
    formats::check_output(&arguments.output)?;
    formats::write(&input::load_selected(&arguments.files, &arguments.selection)?, &arguments.output)
}
