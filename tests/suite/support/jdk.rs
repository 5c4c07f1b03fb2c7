//! JDKs of other versions than the one on the path.

use super::{Workspace, runtime, source};
use std::path::PathBuf;
use std::process::Command;

pub struct Jdk(PathBuf);

impl Jdk {
    /// None if the test is skipped.
    #[track_caller]
    pub fn of_version(version: u32) -> Option<Self> {
        Some(Self(runtime(&format!("jdk{version}"))?.join("bin")))
    }

    /// Compiles a file of `tests/programs` into the workspace.
    pub fn compile(&self, workspace: &Workspace, file: &str) {
        let mut javac = workspace.command(self.0.join("javac"));
        workspace
            .run(javac.args(["-Xlint:all", "-Werror", "-d", "."]).arg(source("tests/programs").join(file)))
            .success();
    }

    /// It finds the workspace's classes, and takes no flags from the environment.
    pub fn java(&self, workspace: &Workspace) -> Command {
        let mut java = workspace.command(self.0.join("java"));
        for variable in ["CLASSPATH", "JAVA_TOOL_OPTIONS", "_JAVA_OPTIONS", "JDK_JAVA_OPTIONS"] {
            java.env_remove(variable);
        }
        java.arg("-XX:-UsePerfData");
        java
    }
}
