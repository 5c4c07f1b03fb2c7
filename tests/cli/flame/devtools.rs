//! Headless Chromium with one tab, driven by the DevTools protocol over a pair of pipes.

use crate::support::Workspace;
use serde_json::{Value, json};
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::Duration;

const TIME_LIMIT: Duration = Duration::from_secs(120);
const FLAGS: &str = "--headless --remote-debugging-pipe --user-data-dir=browser --no-first-run --disable-gpu \
    --disable-quic --disable-background-networking --disable-component-update --disable-sync \
    --disable-dev-shm-usage --disable-extensions";

pub struct DevTools {
    child: Child,
    log: PathBuf,
    messages: Receiver<Value>,
    session: Option<Value>,
    last_id: u64,
    /// All that the tab has reported.
    pub events: Vec<Value>,
}

impl DevTools {
    pub fn start(workspace: &Workspace) -> Self {
        let mut command = workspace.command("sh");
        // Chromium reads from descriptor 3 and writes to 4.
        command.args(["-c", r#"exec chromium "$@" 3<&0 4>&1 </dev/null >&2"#, "sh"]);
        command.args(FLAGS.split_whitespace()).arg("--host-resolver-rules=MAP * ~NOTFOUND");
        if nix::unistd::geteuid().is_root() {
            command.arg("--no-sandbox");
        }
        let log = workspace.path("browser.log");
        command.env("HOME", workspace.path("")).env("TMPDIR", workspace.path(""));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(File::create(&log).unwrap());
        let mut child = command.spawn().unwrap();

        let (sender, messages) = channel();
        let replies = BufReader::new(child.stdout.take().unwrap()).split(0);
        let parse = |bytes: std::io::Result<Vec<u8>>| serde_json::from_slice(&bytes.ok()?).ok();
        std::thread::spawn(move || replies.map_while(parse).try_for_each(|message| sender.send(message)));

        let mut tools = Self { child, log, messages, session: None, last_id: 0, events: Vec::new() };
        let tab = tools.call("Target.createTarget", json!({"url": "about:blank"}));
        let attached =
            tools.call("Target.attachToTarget", json!({"targetId": tab["targetId"], "flatten": true}));
        tools.session = Some(attached["sessionId"].clone());
        tools
    }

    #[track_caller]
    pub fn call(&mut self, method: &str, parameters: Value) -> Value {
        self.last_id += 1;
        let mut request = json!({"id": self.last_id, "method": method, "params": parameters});
        if let Some(session) = &self.session {
            request["sessionId"] = session.clone();
        }
        // If the browser has gone, `receive` says why.
        let _ = self.child.stdin.as_mut().unwrap().write_all(format!("{request}\0").as_bytes());
        loop {
            let mut message = self.receive();
            if message["id"] == self.last_id {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
            self.events.push(message);
        }
    }

    /// `since` is a former length of `events`.
    pub fn wait_for(&mut self, method: &str, since: usize) {
        while !self.events[since..].iter().any(|event| event["method"] == method) {
            let event = self.receive();
            self.events.push(event);
        }
    }

    fn receive(&self) -> Value {
        self.messages.recv_timeout(TIME_LIMIT).unwrap_or_else(|error| {
            panic!("Chromium did not answer ({error}): {}", fs::read_to_string(&self.log).unwrap())
        })
    }
}

impl Drop for DevTools {
    fn drop(&mut self) {
        let group = nix::unistd::Pid::from_raw(self.child.id() as i32);
        let _ = nix::sys::signal::killpg(group, nix::sys::signal::SIGKILL);
        let _ = self.child.wait();
    }
}
