//! Running `sigprof` in a scratch folder.

use crate::support::{Outcome, Workspace};
use std::process::Command;

pub const SIGPROF: &str = env!("CARGO_BIN_EXE_sigprof");

impl Workspace {
    /// It unpacks its library in this folder, and asks no server for symbols.
    pub fn sigprof_command(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(SIGPROF);
        command.args(arguments).env("TMPDIR", self.path("")).env("XDG_CACHE_HOME", self.path("cache"));
        command.env_remove("DEBUGINFOD_URLS");
        command
    }

    pub fn sigprof(&self, arguments: &[&str]) -> Outcome {
        self.run(&mut self.sigprof_command(arguments))
    }

    /// The stacks of a profile, root first and joined by `;`, with their values.
    #[track_caller]
    pub fn folded(&self, file: &str) -> Vec<(String, u64)> {
        self.sigprof(&["convert", file, "-o", "read-back.folded"]).success();
        let text = std::fs::read_to_string(self.path("read-back.folded")).unwrap();
        let lines = text.lines().map(|line| line.rsplit_once(' ').unwrap());
        lines.map(|(stack, value)| (stack.into(), value.parse().unwrap())).collect()
    }
}
