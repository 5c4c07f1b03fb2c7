//! JDKs of other versions than the one on the path.

use super::{Workspace, skip, source};
use std::path::PathBuf;
use std::process::Command;

pub struct Jdk(PathBuf);

impl Jdk {
    /// The one in `SIGPROF_TEST_JDK<version>`. None, with the test skipped, if that is not set.
    #[track_caller]
    pub fn of_version(version: u32, test: &str) -> Option<Self> {
        let variable = format!("SIGPROF_TEST_JDK{version}");
        let prefix = std::env::var_os(&variable);
        if prefix.is_none() {
            skip(test, &format!("{variable} is not set"));
        }
        prefix.map(|prefix| Self(PathBuf::from(prefix).join("bin")))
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
