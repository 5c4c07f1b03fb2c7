//! The heap and locks, from programs that know what they did.

mod heap;
mod locks;

use crate::support::{Workspace, release_dir, source};
use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Stdio};

/// One sample type of a profile.
struct Stacks(Vec<(String, f64)>);

impl Stacks {
    #[track_caller]
    fn of(workspace: &Workspace, file: &str, selection: &str) -> Self {
        let arguments =
            ["report", "--format", "folded", file, "--event"].into_iter().chain(selection.split(' '));
        let folded = workspace.sigprof(&Vec::from_iter(arguments)).success().stdout;
        let lines = folded.lines().map(|line| line.rsplit_once(' ').unwrap());
        Self(lines.map(|(stack, value)| (stack.into(), value.parse().unwrap())).collect())
    }

    fn under(&self, function: &str) -> f64 {
        let has_it = |stack: &str| stack.split(';').any(|frame| frame.rsplit("::").next() == Some(function));
        self.0.iter().filter(|(stack, _)| has_it(stack)).map(|(_, value)| value).sum()
    }

    fn total(&self) -> f64 {
        self.0.iter().map(|(_, value)| value).sum()
    }
}

#[track_caller]
fn assert_within(found: f64, truth: f64, margin: f64, what: &str) {
    assert!((found - truth).abs() <= margin, "{what}: {found}, not {truth}");
}

fn compile_rust(workspace: &Workspace, file: &str) -> PathBuf {
    let mut rustc = workspace.command("rustc");
    rustc.args(["--edition=2024", "-Copt-level=2", "-o", "program", "-L"]).arg(release_dir().join("deps"));
    rustc.arg(format!("--extern=sigprof={}", release_dir().join("libsigprof.rlib").display()));
    workspace.run(rustc.arg(source(file))).success();
    workspace.path("program")
}

/// A program with an endpoint. It ends with its input.
struct Served {
    child: Child,
    output: BufReader<ChildStdout>,
    url: String,
}

impl Served {
    fn start(workspace: &Workspace, program: PathBuf, options: &str) -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut command = workspace.preloaded(program, &format!("listen={port},{options}"));
        let mut child = command.arg("served").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let output = BufReader::new(child.stdout.take().unwrap());
        Self { child, output, url: format!("http://127.0.0.1:{port}/debug/pprof/") }
    }

    /// Returns what it printed before "ok".
    fn until_ok(&mut self) -> String {
        let lines = (&mut self.output).lines().map(Result::unwrap);
        lines.take_while(|line| line != "ok").map(|line| line + "\n").collect()
    }

    /// Returns the reply, which is also in `reply.pb.gz`.
    fn get(&self, workspace: &Workspace, path: &str) -> Vec<u8> {
        let mut curl = workspace.command("curl");
        workspace
            .run(curl.args(["-sS", "--noproxy", "*", "-o", "reply.pb.gz", &(self.url.clone() + path)]))
            .success();
        std::fs::read(workspace.path("reply.pb.gz")).unwrap()
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.child.wait();
    }
}
