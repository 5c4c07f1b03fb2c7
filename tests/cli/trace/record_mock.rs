//! Runs `sigprof trace record` on a MOCK of Intel PT, as an unprivileged user. See `mock_pmu.c` for what is real.

use crate::common::SIGPROF;
use crate::support::{Outcome, Workspace, skip};
use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::process::{Child, Command, Stdio};

pub const SCRIPT: &str = "tests/programs/trace/record_script.c";

pub struct Mock(pub Workspace);

/// How often each thread called `early` and `late`, in the order of those counts.
pub type Steps = Vec<(usize, usize)>;

impl Mock {
    /// `flags` are for the program `./script`. None where an ordinary user has no perf events.
    pub fn new(flags: &[&str]) -> Option<Self> {
        let mock = Self(Workspace::new());
        let workspace = &mock.0;
        // The build folder may be closed to other users.
        if fs::hard_link(SIGPROF, workspace.path("sigprof")).is_err() {
            workspace.run(workspace.command("cp").args([SIGPROF, "sigprof"])).success();
        }
        workspace.compile("tests/programs/trace/mock_pmu.c", "mock_pmu.so", &[]);
        if mock.record("true").stderr.contains("no permission for perf events") {
            skip("tracing on the mock PMU", "allow perf events");
            return None;
        }
        workspace.compile(SCRIPT, "script", flags);
        Some(mock)
    }

    /// `arguments` are split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = self.0.unprivileged(self.0.path("sigprof"));
        command
            .args(["trace", "record"])
            .args(arguments.split(' '))
            .env("LD_PRELOAD", self.0.path("mock_pmu.so"));
        command
    }

    pub fn record(&self, arguments: &str) -> Outcome {
        self.0.run(&mut self.command(arguments))
    }

    /// Starts the script with nothing tracing it.
    pub fn target(&self, script: &str) -> Running {
        let mut target = Running::start(self.0.unprivileged(self.0.path("script")).args(script.split(' ')));
        target.await_script();
        target
    }

    pub fn attach(&self, target: &Running, arguments: &str) -> Running {
        let mut recorder =
            Running::start(&mut self.command(format!("-p {} {arguments}", target.id()).trim()));
        recorder.await_message("tracing process");
        recorder
    }

    /// Each decoder that is here must find them in `perf.data`, and no error.
    #[track_caller]
    pub fn assert_steps(&self, expected: &[(usize, usize)]) {
        self.decodings().iter().for_each(|steps| assert_eq!(steps, expected));
    }

    #[track_caller]
    pub fn decodings(&self) -> Vec<Steps> {
        let mut all = Vec::new();
        if self.0.has_perf() {
            let arguments = ["script", "-f", "-i", "perf.data", "--itrace=ce", "-F", "tid,addr,ip,sym"];
            let text = self
                .0
                .run(self.0.command("perf").args(arguments).env("HOME", self.0.path("")))
                .success()
                .stdout;
            assert!(!text.contains("error"), "{text}");
            let calls = text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>());
            all.push(steps(calls.map(|words| (words[0], words[words.len() - 1]))));
        } else {
            skip("perf's reading of a recorded trace", "install perf");
        }
        if cfg!(feature = "intel-pt") {
            let Outcome { stdout, stderr, .. } = self.0.sigprof(&["trace", "dump", "perf.data"]).success();
            let is_quiet = stderr.lines().all(|line| line.contains("records were lost"));
            assert!(!stdout.contains(" error ") && is_quiet, "{stdout}{stderr}");
            let lines = stdout.lines().map(|line| line.split(' ').collect::<Vec<_>>());
            all.push(steps(lines.filter(|words| words[2] == "call").map(|words| (words[1], words[4]))));
        }
        all
    }
}

fn steps<'a>(calls: impl Iterator<Item = (&'a str, &'a str)>) -> Steps {
    let mut by_thread = BTreeMap::<_, (usize, usize)>::new();
    for (tid, function) in calls {
        let (early, late) = by_thread.entry(tid).or_default();
        *early += usize::from(function == "early");
        *late += usize::from(function == "late");
    }
    let mut steps: Steps = by_thread.into_values().collect();
    steps.sort();
    steps
}

/// A process whose streams are ours.
pub struct Running {
    child: Child,
    stdout: BufReader<std::process::ChildStdout>,
    stderr: BufReader<std::process::ChildStderr>,
    messages: String,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let mut child =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        let (stdout, stderr) = (child.stdout.take().unwrap(), child.stderr.take().unwrap());
        Self {
            child,
            stdout: BufReader::new(stdout),
            stderr: BufReader::new(stderr),
            messages: String::new(),
        }
    }

    pub fn id(&self) -> i32 {
        self.child.id() as i32
    }

    /// Until it has come to `wait`.
    #[track_caller]
    pub fn await_script(&mut self) {
        let mut line = String::new();
        self.stdout.read_line(&mut line).unwrap();
        assert_eq!(line, "waiting\n");
    }

    /// Lets the script go from one `wait` to the next while this process, its recorder, stands still.
    pub fn miss_until_next_wait(&mut self) {
        signal(self.id(), libc::SIGSTOP);
        // SAFETY: no status is asked for.
        unsafe { libc::waitpid(self.id(), std::ptr::null_mut(), libc::WUNTRACED) };
        self.resume();
        self.await_script();
        signal(self.id(), libc::SIGCONT);
    }

    /// Lets the script past one `wait`.
    pub fn resume(&mut self) {
        std::io::Write::write_all(self.child.stdin.as_mut().unwrap(), b"\n").unwrap();
    }

    #[track_caller]
    pub fn await_message(&mut self, part: &str) {
        while !self.messages.contains(part) {
            assert_ne!(
                self.stderr.read_line(&mut self.messages).unwrap(),
                0,
                "no '{part}' in: {}",
                self.messages
            );
        }
    }

    /// Closes its stdin, and waits for its end.
    pub fn finish(mut self) -> Outcome {
        let (status, mut stdout) = (self.child.wait().unwrap(), String::new());
        self.stdout.read_to_string(&mut stdout).unwrap();
        self.stderr.read_to_string(&mut self.messages).unwrap();
        Outcome { status, stdout, stderr: self.messages, cpu_seconds: 0.0 }
    }
}

/// `id` is a child of ours, or with a minus its group.
pub fn signal(id: i32, signal: i32) {
    // SAFETY: no memory is involved.
    assert_eq!(unsafe { libc::kill(id, signal) }, 0);
}

#[track_caller]
pub fn assert_says(outcome: &Outcome, parts: &[&str]) {
    for part in parts {
        assert!(outcome.stderr.contains(part), "no '{part}' in: {}", outcome.stderr);
    }
}
