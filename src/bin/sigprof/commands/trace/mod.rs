//! `sigprof trace`.

mod record;

use crate::formats::traces;
use anyhow::Result;
use std::path::PathBuf;
use std::process::ExitCode;

/// Records and prints every call before a moment, with Intel Processor Trace
#[derive(clap::Subcommand)]
pub enum Command {
    Record(record::Arguments),
    /// Prints a trace's events, each as TIME_NS TID KIND ADDRESS SYMBOL
    Dump {
        /// A perf.data from `sigprof trace record` or `perf record -e intel_pt//u`
        #[arg(default_value = "perf.data")]
        file: PathBuf,
    },
}

pub fn run(command: Command) -> Result<ExitCode> {
    match command {
        Command::Record(arguments) => record::run(arguments),
        Command::Dump { file } => traces::print_events(&file).map(|()| ExitCode::SUCCESS),
    }
}
