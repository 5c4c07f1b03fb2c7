//! `top` and `record --from`, and the names that the endpoint gives them.

mod names;
mod top;

use crate::support::Workspace;
use std::io::{BufRead, BufReader};
use std::process::{Child, Stdio};

pub const ADDRESS: &str = "unix:socket";

/// `named.c`, listening. It is killed when dropped.
pub struct Host(Child);

pub fn compile(workspace: &Workspace, flags: &[&str]) {
    workspace.compile("tests/programs/endpoint/named.c", "named", flags);
}

impl Host {
    pub fn start(workspace: &Workspace, options: &str) -> Self {
        let mut command =
            workspace.preloaded(workspace.path("named"), &format!("listen={ADDRESS},freq=500,{options}"));
        let mut host =
            Self(command.env("SIGPROF_DEBUG_DIRS", "debug").stdout(Stdio::piped()).spawn().unwrap());
        assert_eq!(BufReader::new(host.0.stdout.take().unwrap()).lines().next().unwrap().unwrap(), "ready");
        host
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = std::fs::remove_file(format!("/tmp/perf-{}.map", self.0.id()));
        let _ = self.0.wait();
    }
}

/// The heaviest stack of a window that has samples, which is left in `window.pb.gz`.
fn hottest_stack(workspace: &Workspace) -> String {
    let attempt = |seconds| {
        workspace.sigprof(&["record", "--from", ADDRESS, "-d", seconds, "-o", "window.pb.gz"]).success();
        let stacks =
            workspace.folded("window.pb.gz").into_iter().filter(|(stack, _)| stack.contains("jitted"));
        stacks.max_by_key(|&(_, value)| value).map(|(stack, _)| stack)
    };
    ["0.1", "1", "5"].into_iter().find_map(attempt).expect("samples in generated code")
}

#[test]
fn record_sends_the_token_and_shows_refusals() {
    let workspace = Workspace::new();
    compile(&workspace, &[]);
    std::fs::write(workspace.path("token"), "\u{feff}secret\r\n").unwrap();
    let host = Host::start(&workspace, "token_file=token");
    let record = |flags: &[&str], token: &str| {
        let mut command =
            workspace.sigprof_command(&[&["record", "--from", ADDRESS, "-d", "0.1"], flags].concat());
        let outcome = workspace.run(command.env("SIGPROF_TOKEN", token));
        (outcome.status.success(), outcome.stderr)
    };
    let expect = |(is_success, text): (bool, String), wanted: bool, words: &str| {
        assert!(is_success == wanted && text.contains(words), "{text}");
    };
    expect(record(&[], ""), false, "401 Unauthorized: the token is missing or wrong");
    expect(record(&[], "a\r\nb: c"), false, "SIGPROF_TOKEN does not hold a token");
    expect(record(&["-e", "a&file=b"], "secret"), false, "cannot sample 'a&file=b'");
    expect(record(&["--", "true"], "secret"), false, "cannot be used with");
    assert!(workspace.files("profile").is_empty());
    expect(record(&["-e", "wall", "-F", "200"], "secret"), true, " of wall in ");
    expect(record(&["--token-file", "token"], "wrong"), true, "wrote profile.pb.gz");
    drop(host);
    expect(record(&[], "secret"), false, "no profile from unix:socket: cannot connect");
}
