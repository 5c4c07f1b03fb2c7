//! A status line on stderr, for steps that turn out to be long.

use super::printable;
use std::io::{self, IsTerminal, Write};
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

const PATIENCE: Duration = Duration::from_millis(300);
/// A line that wrapped could not be erased.
const MAX_CHARACTERS: usize = 64;

static IS_SHOWN: AtomicBool = AtomicBool::new(false);

/// Shows nothing unless stderr is a terminal. The line goes when this is dropped.
pub struct Progress(Mutex<Option<Painter>>);

type Painter = (Sender<String>, JoinHandle<()>);

impl Progress {
    pub fn start(status: impl Into<String>) -> Self {
        let (mut status, began) = (status.into(), Instant::now());
        Self(Mutex::new(io::stderr().is_terminal().then(|| {
            let (sender, receiver) = mpsc::channel();
            let painter = thread::spawn(move || {
                let mut due = PATIENCE;
                loop {
                    match receiver.recv_timeout(due.saturating_sub(began.elapsed())) {
                        Ok(next) => status = next,
                        Err(RecvTimeoutError::Timeout) => {
                            paint(&status, began.elapsed());
                            due = began.elapsed() + PATIENCE;
                        }
                        Err(RecvTimeoutError::Disconnected) => return erase(),
                    }
                }
            });
            (sender, painter)
        })))
    }

    pub fn set(&self, status: impl Into<String>) {
        if let Ok(Some((sender, _))) = self.0.lock().as_deref() {
            let _ = sender.send(status.into());
        }
    }

    /// Takes the line away, although other threads still have this.
    pub fn end(&self) {
        if let Ok(Some((sender, painter))) = self.0.lock().as_deref_mut().map(Option::take) {
            drop(sender);
            let _ = painter.join();
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.end();
    }
}

fn paint(status: &str, elapsed: Duration) {
    let status: String = printable(status).chars().take(MAX_CHARACTERS).collect();
    IS_SHOWN.store(true, Relaxed);
    let _ = write!(io::stderr(), "\r\x1b[K{status} ({} s)", elapsed.as_secs());
}

pub(super) fn erase() {
    if IS_SHOWN.swap(false, Relaxed) {
        let _ = write!(io::stderr(), "\r\x1b[K");
    }
}
