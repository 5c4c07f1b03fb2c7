//! Profiles of a real JVM.

mod attach;
mod jdk_8;
mod loading;
mod redefinition;
mod soak;
mod stacks;
mod virtual_threads;

use crate::support::{Workspace, source};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

/// Compiles the programs once, and returns their folder.
fn classes() -> &'static Path {
    static DIR: OnceLock<PathBuf> = OnceLock::new();
    DIR.get_or_init(|| {
        let (workspace, dir) = (Workspace::new(), Path::new(env!("CARGO_TARGET_TMPDIR")).join("java"));
        let files = fs::read_dir(source("tests/programs/java")).unwrap().map(|entry| entry.unwrap().path());
        workspace.run(workspace.command("javac").arg("-d").arg(&dir).args(files)).success();
        dir
    })
}

/// The number of the first line with this text, in a file of `tests/programs`.
fn line_with(file: &str, text: &str) -> usize {
    let code = fs::read_to_string(source("tests/programs").join(file)).unwrap();
    1 + code.lines().position(|line| line.contains(text)).unwrap()
}

impl Workspace {
    /// It finds the programs, and takes no flags from the environment.
    fn jdk_command(&self, mut command: Command) -> Command {
        command.env("CLASSPATH", classes());
        for variable in ["JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS", "JDK_JAVA_OPTIONS"] {
            command.env_remove(variable);
        }
        command
    }

    fn java(&self, arguments: &[&str]) -> Command {
        let mut command = self.jdk_command(self.command("java"));
        command.args(arguments);
        command
    }

    fn agent_flag(&self, options: &str) -> String {
        format!("-agentpath:{}={options}", self.library().display())
    }

    /// Returns the program's output. The JVM prints its warnings there.
    #[track_caller]
    fn run_quietly(&self, command: &mut Command) -> String {
        let outcome = self.run(command).success();
        assert_eq!(outcome.stderr, "");
        outcome.stdout
    }

    #[track_caller]
    fn profile_java(&self, options: &str, arguments: &[&str]) -> String {
        self.run_quietly(self.java(&[&self.agent_flag(options)]).args(arguments))
    }

    #[track_caller]
    fn folded_thread(&self, file: &str, thread: &str) -> Vec<(String, u64)> {
        let text = self.sigprof(&["report", "--format", "folded", "--thread", thread, file]).success().stdout;
        let lines = text.lines().map(|line| line.rsplit_once(' ').unwrap());
        lines.map(|(stack, value)| (stack.into(), value.parse().unwrap())).collect()
    }
}
