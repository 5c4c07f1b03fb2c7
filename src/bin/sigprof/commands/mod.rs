//! The commands and their arguments.

mod convert;
mod input;

use anyhow::Result;
use clap::{Parser, Subcommand};
use std::process::ExitCode;

/// Records where a program spends its time, and turns profiles into answers.
#[derive(Parser)]
#[command(name = "sigprof", version)]
pub struct Arguments {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    Convert(convert::Arguments),
}

impl Arguments {
    pub fn run(self) -> Result<ExitCode> {
        match self.command {
            Command::Convert(arguments) => convert::run(arguments)?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
