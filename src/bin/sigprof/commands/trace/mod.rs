//! `sigprof trace`.

use anyhow::Result;
use std::process::ExitCode;

/// Records and prints every call before a moment, with Intel Processor Trace
#[derive(clap::Subcommand)]
pub enum Command {}

pub fn run(command: Command) -> Result<ExitCode> {
    match command {}
}
