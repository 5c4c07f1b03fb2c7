//! `sigprof convert`.

use super::input;
use crate::aggregate::Pick;
use crate::selection::Selection;
use crate::{formats, output_file};
use anyhow::{Result, bail, ensure};
use std::path::PathBuf;

/// Writes profiles in another format, such as a flame graph
#[derive(clap::Args)]
pub struct Arguments {
    /// The profiles to add together
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Its ending chooses the format: .html, .svg, .pb.gz, .pb, .prof, .folded, .callgrind, .pgdata,
    /// or .pftrace for a Perfetto timeline of a processor trace
    #[arg(short, long)]
    output: PathBuf,
    #[command(flatten)]
    selection: Selection,
}

pub fn run(arguments: Arguments) -> Result<()> {
    if formats::is_timeline(&arguments.output) {
        let [file] = &arguments.files[..] else { bail!("a timeline is made from one trace; give one file") };
        ensure!(
            arguments.selection.is_whole(),
            "a timeline has the whole trace; leave out the filters and groups"
        );
        output_file::check(&arguments.output)?;
        return formats::traces::write_timeline(file, &arguments.output);
    }
    formats::check_output(&arguments.output)?;
    let pick = if formats::holds_all_types(&arguments.output) { Pick::All } else { Pick::Default };
    formats::write(&input::load_selected(&arguments.files, &arguments.selection, pick)?, &arguments.output)
}
