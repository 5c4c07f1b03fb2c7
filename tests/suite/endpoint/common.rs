//! A running host, and a client for its endpoint.

use crate::support::{Workspace, skip};
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, ChildStdout, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicU16, Ordering};
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_secs(60);

/// It is below those that the kernel gives out, so no other test's client takes it meanwhile.
pub fn free_port() -> u16 {
    static NEXT: AtomicU16 = AtomicU16::new(0);
    let first = 20_000 + (std::process::id() % 100) as u16 * 100;
    let mut ports = std::iter::repeat_with(|| first + NEXT.fetch_add(1, Ordering::Relaxed));
    // A child that another test is starting has a copy of the socket until it execs.
    let port = ports.find(|&port| TcpListener::bind(("127.0.0.1", port)).is_ok()).unwrap();
    eventually("the port is free", || !is_listening(port));
    port
}

pub fn is_listening(port: u16) -> bool {
    TcpStream::connect(("127.0.0.1", port)).is_ok()
}

#[track_caller]
pub fn eventually(what: &str, mut is_so: impl FnMut() -> bool) {
    let began = Instant::now();
    while !is_so() {
        assert!(began.elapsed() < PATIENCE, "it never became true that {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

pub struct Reply {
    pub status: u16,
    pub head: String,
    pub body: Vec<u8>,
}

impl Reply {
    #[track_caller]
    pub fn read(mut stream: impl Read) -> Self {
        let mut bytes = Vec::new();
        stream.read_to_end(&mut bytes).unwrap();
        let end = bytes.windows(4).position(|four| four == b"\r\n\r\n").expect("a whole head") + 4;
        let head = String::from_utf8(bytes[..end].into()).unwrap();
        Self { status: head[9..12].parse().unwrap(), head, body: bytes[end..].into() }
    }

    #[track_caller]
    pub fn expect(self, status: u16, words: &str) -> Self {
        let text = format!("{}{}", self.head, String::from_utf8_lossy(&self.body));
        assert!(self.status == status && text.contains(words), "not {status} with '{words}': {text:.600}");
        self
    }

    /// For an event that the system may refuse.
    #[track_caller]
    pub fn expect_if_allowed(self, words: &str) {
        if self.status == 500 {
            return skip("a counted event through the endpoint", String::from_utf8_lossy(&self.body).trim());
        }
        self.expect(200, words);
    }
}

pub fn send(port: u16, bytes: impl AsRef<[u8]>) -> TcpStream {
    let mut stream = TcpStream::connect(("127.0.0.1", port)).unwrap();
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream.write_all(bytes.as_ref()).unwrap();
    stream
}

pub fn get_with(port: u16, path: &str, headers: &str) -> Reply {
    Reply::read(send(port, format!("GET /debug/pprof/{path} HTTP/1.1\r\n{headers}\r\n")))
}

pub fn get(port: u16, path: &str) -> Reply {
    get_with(port, path, "Host: localhost\r\n")
}

pub fn assert_serves(port: u16) {
    get(port, "profile?seconds=0.05").expect(200, "application/octet-stream");
}

/// Returns once the sampling has begun: requests are taken in order.
pub fn begin(port: u16, query: &str) -> TcpStream {
    begin_with(port, "", query)
}

fn begin_with(port: u16, headers: &str, query: &str) -> TcpStream {
    let stream = send(port, format!("GET /debug/pprof/profile?{query} HTTP/1.0\r\n{headers}\r\n"));
    get_with(port, "", headers).expect(200, "");
    stream
}

/// The profiles of requests that were all open while `work` ran.
pub fn during<const N: usize>(port: u16, queries: [&str; N], work: impl FnMut()) -> [Reply; N] {
    during_with(port, "", queries, work)
}

pub fn during_with<const N: usize>(
    port: u16,
    headers: &str,
    queries: [&str; N],
    mut work: impl FnMut(),
) -> [Reply; N] {
    let attempt = |seconds: u64| {
        let began = Instant::now();
        let streams = queries.map(|query| begin_with(port, headers, &format!("seconds={seconds}&{query}")));
        work();
        let was_in_time = began.elapsed().as_secs() < seconds;
        Some(streams.map(Reply::read)).filter(|_| was_in_time)
    };
    [1, 4, 16].into_iter().find_map(attempt).expect("the work to fit a request")
}

/// What `go tool pprof` prints.
#[track_caller]
pub fn pprof(workspace: &Workspace, arguments: &[&str]) -> String {
    let mut command = workspace.command("go");
    command.args(["tool", "pprof"]).args(arguments).env("PPROF_TMPDIR", workspace.path(""));
    workspace.run(command.env("CGO_ENABLED", "0").env("NO_PROXY", "*")).success().stdout
}

/// The time in a function and its callees, by the names in the reply alone.
#[track_caller]
pub fn seconds_in(workspace: &Workspace, reply: Reply, function: &str, flags: &[&str]) -> f64 {
    fs::write(workspace.path("reply.pb.gz"), reply.expect(200, "application/octet-stream").body).unwrap();
    last_reply_in(workspace, function, &[flags, &["-unit=ms"]].concat()) / 1e3
}

/// The same for the reply that was read last, in the unit that the flags choose.
#[track_caller]
pub fn last_reply_in(workspace: &Workspace, function: &str, flags: &[&str]) -> f64 {
    let fixed = ["-top", "-nodefraction=0", "-symbolize=none", "reply.pb.gz"];
    let table = pprof(workspace, &[flags, &fixed].concat());
    let row = table.lines().find(|line| line.ends_with(&format!(" {function}")));
    let cumulative = row.and_then(|row| row.split_whitespace().nth(3));
    cumulative.map_or(0.0, |text| text.trim_end_matches(char::is_alphabetic).parse().unwrap())
}

#[track_caller]
pub fn assert_near(seconds: f64, expected: f64) {
    assert!((seconds - expected).abs() < 0.03 + 0.25 * expected, "{seconds:.3} s, not {expected:.3} s");
}

/// It is killed when dropped.
pub struct Host {
    pub child: Child,
    output: BufReader<ChildStdout>,
    errors: tempfile::NamedTempFile,
}

/// The command for `served.c`.
pub fn served(workspace: &Workspace, options: &str) -> Command {
    if !workspace.path("served").exists() {
        workspace.compile_linked("tests/programs/endpoint/served.c", "served", &[]);
    }
    workspace.preloaded(workspace.path("served"), options)
}

impl Host {
    pub fn spawn(command: &mut Command) -> Self {
        let errors = tempfile::NamedTempFile::new().unwrap();
        let stream = File::options().append(true).open(errors.path()).unwrap();
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(stream).spawn().unwrap();
        Self { output: BufReader::new(child.stdout.take().unwrap()), child, errors }
    }

    /// Returns once `served.c` has come to `main`.
    pub fn ready(command: &mut Command) -> Self {
        let mut host = Self::spawn(command);
        host.ask("pid");
        host
    }

    /// `served.c` with an endpoint from the variable, and its port.
    pub fn listening(workspace: &Workspace, more_options: &str) -> (Self, u16) {
        let port = free_port();
        (Self::ready(&mut served(workspace, &format!("listen={port},{more_options}"))), port)
    }

    pub fn tell(&mut self, line: &str) {
        writeln!(self.child.stdin.as_ref().unwrap(), "{line}").unwrap();
    }

    #[track_caller]
    pub fn answer(&mut self) -> i32 {
        let mut line = String::new();
        self.output.read_line(&mut line).unwrap();
        line.trim().parse().unwrap_or_else(|_| panic!("it said '{line}': {}", self.stderr()))
    }

    #[track_caller]
    pub fn ask(&mut self, line: &str) -> i32 {
        self.tell(line);
        self.answer()
    }

    pub fn stderr(&self) -> String {
        fs::read_to_string(self.errors.path()).unwrap()
    }

    pub fn proc(&self, file: &str) -> String {
        fs::read_to_string(format!("/proc/{}/{file}", self.child.id())).unwrap()
    }

    pub fn thread_names(&self) -> Vec<String> {
        let threads = fs::read_dir(format!("/proc/{}/task", self.child.id())).unwrap().flatten();
        threads
            .filter_map(|it| Some(fs::read_to_string(it.path().join("comm")).ok()?.trim().into()))
            .collect()
    }

    /// Ends its input. Returns how it ended, and the rest of its output.
    pub fn finish(&mut self) -> (ExitStatus, String) {
        drop(self.child.stdin.take());
        eventually("the host has ended", || self.child.try_wait().unwrap().is_some());
        (self.child.wait().unwrap(), std::io::read_to_string(&mut self.output).unwrap())
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
