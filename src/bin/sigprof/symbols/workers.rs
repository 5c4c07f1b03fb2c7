//! Symbolizes several files at once, on threads that the caller can stop waiting for.

use super::module::{Answer, Request};
use super::sources::Sources;
use super::{kernel, wasm};
use crate::terminal::Progress;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread;
use std::time::{Duration, Instant};

/// Each may hold a large file's debug information in memory.
const MAX_THREADS: usize = 4;
/// Well above what the DWARF reader allows itself.
const STACK_BYTES: usize = 8 << 20;
const POLL: Duration = Duration::from_millis(50);
/// After an interruption, for the files that are on this machine. Most take far less.
const TIME_TO_FINISH: Duration = Duration::from_secs(1);

struct Job {
    requests: Arc<[Request]>,
    next: AtomicUsize,
    is_interrupted: AtomicBool,
    progress: Progress,
}

impl Job {
    fn work(&self, answers: Sender<(usize, Answer)>, sources: &Sources) {
        loop {
            let index = self.next.fetch_add(1, Relaxed);
            let Some(request) = self.requests.get(index) else { return };
            self.progress.set(format!(
                "reading symbols {}/{}: {}",
                index + 1,
                self.requests.len(),
                request.name()
            ));
            let from_file = || wasm::answer(request).unwrap_or_else(|| request.answer(sources));
            let answer = if request.path == *kernel::PATH { kernel::answer(request) } else { from_file() };
            if answers.send((index, answer)).is_err() {
                return;
            }
        }
    }

    /// It uses the calling thread too.
    fn work_in_parallel(&self, answers: Sender<(usize, Answer)>) {
        let sources = Sources::from_environment(&self.progress).until(&self.is_interrupted);
        let work = || self.work(answers.clone(), &sources);
        let threads = thread::available_parallelism().map_or(1, usize::from);
        thread::scope(|scope| {
            for _ in 1..threads.min(MAX_THREADS).min(self.requests.len()) {
                let _ = thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
            }
            work();
        });
    }
}

/// An answer for each request, and whether `is_interrupted` said yes. Only then can answers be missing.
pub fn answer_all(
    requests: Arc<[Request]>,
    is_interrupted: &mut dyn FnMut() -> bool,
) -> (Vec<Option<Answer>>, bool) {
    let mut answers: Vec<_> = requests.iter().map(|_| None).collect();
    let progress = Progress::start("reading symbols");
    let job = Arc::new(Job { requests, next: 0.into(), is_interrupted: false.into(), progress });
    let (sender, receiver) = mpsc::channel();
    let work = {
        let job = job.clone();
        move || job.work_in_parallel(sender)
    };
    let worker = thread::Builder::new().stack_size(STACK_BYTES).spawn(work.clone());
    if worker.is_ok() {
        drop(work)
    } else {
        work()
    }

    let mut deadline = None;
    while deadline.is_none_or(|deadline| Instant::now() < deadline) {
        if deadline.is_none() && is_interrupted() {
            job.is_interrupted.store(true, Relaxed);
            deadline = Some(Instant::now() + TIME_TO_FINISH);
        }
        match receiver.recv_timeout(POLL) {
            Ok((index, answer)) => answers[index] = Some(answer),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => {
                if let Ok(Err(panic)) = worker.map(|worker| worker.join()) {
                    std::panic::resume_unwind(panic);
                }
                break;
            }
        }
    }
    job.progress.end();
    (answers, deadline.is_some())
}
