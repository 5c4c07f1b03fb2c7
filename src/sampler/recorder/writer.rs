//! Decides which thread writes a profile's file, when a handler has something to save.
//!
//! A disk may hang, and another thread of the host's may close a descriptor and reuse its number just as we write to it.
//! So the handler starts a thread, which has descriptors of its own, writes and ends. Nobody waits for it.
//! A host with one thread may depend on having no second, so there the handler writes to a local disk itself.

use super::Recorder;
use crate::base::fork::reset_in_child;
use crate::base::os::clock::Clock;
use crate::base::os::thread::{self, OwnThread};
use crate::base::os::{descriptors, gate, process};
use crate::base::try_lock::TryLock;
use crate::sampler::output::ProfileFile;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicUsize};

/// After a write that took this long, the disk counts as one that may hang.
const SLOW_NS: u64 = 200_000_000;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Task {
    /// All that is new.
    Save,
    /// Only the traces that full tables have evicted.
    Spill,
}

pub type Job = (&'static Recorder, Task);

pub static THREAD: OwnThread = OwnThread::new();
/// Held by whoever starts the thread, which then takes the job.
pub static JOB: TryLock<Option<Job>> = TryLock::new(None);
static BODY: AtomicUsize = AtomicUsize::new(0);
static WAS_SANDBOXED: AtomicBool = AtomicBool::new(false);

reset_in_child! {
    THREAD.forget();
    // SAFETY: no other thread is left.
    *unsafe { JOB.seize() } = None;
}

/// `body` is what the thread runs. It may wait, so it is not part of the sampler.
///
/// # Safety
/// It uses no thread-local storage, and nothing of libc's that does.
pub unsafe fn connect(body: extern "C" fn() -> i32) {
    WAS_SANDBOXED.store(process::is_sandboxed(), Relaxed);
    BODY.store(body as usize, SeqCst);
}

/// Does the job by calling `work`, or leaves it to the thread. False if something is busy, or `work` says so.
/// Call it with all signals blocked.
pub(super) fn write(job: Job, work: impl FnOnce(&mut ProfileFile) -> bool) -> bool {
    let Some(mut output) = job.0.file.try_lock() else { return false };
    if wants_thread(&output) {
        let Some(mut slot) = JOB.try_lock().filter(|_| THREAD.tid() == 0) else { return false };
        *slot = Some(job);
        // SAFETY: `connect` stored such a function or 0, and the thread is not running.
        let has_started = unsafe {
            let body = core::mem::transmute::<usize, Option<extern "C" fn() -> i32>>(BODY.load(Relaxed));
            body.is_some_and(|body| THREAD.start(body).is_ok())
        };
        if has_started {
            return true;
        }
    }
    // The host's calls need not wait for a thread that has descriptors of its own.
    let pass = (!descriptors::are_private()).then(|| gate::DESCRIPTORS.pass());
    if matches!(pass, Some(None)) {
        return false;
    }
    let began_ns = Clock::MONOTONIC.now_ns();
    let is_done = work(&mut output);
    output.destination.rest();
    if Clock::MONOTONIC.now_ns().saturating_sub(began_ns) > SLOW_NS && !process::is_sandboxed() {
        output.destination.may_hang = true;
    }
    is_done
}

fn wants_thread(output: &ProfileFile) -> bool {
    if !output.destination.suits_another_thread() || descriptors::are_private() {
        return false;
    }
    // A seccomp filter might kill the host for the thread's system calls. That is risked only with one that the program
    // was started under, as a container's is. Without the thread, only libc's calls are kept from our descriptor.
    if output.destination.may_hang {
        return WAS_SANDBOXED.load(Relaxed) || !process::is_sandboxed();
    }
    // Behind a real-time thread, one that inherits its priority might never run.
    !process::is_alone() && !process::is_sandboxed() && !thread::is_real_time()
}

/// Whether this is the thread, or the last one, which stays listed for a moment after it has ended.
pub fn is_thread(tid: i32) -> bool {
    tid == THREAD.latest_tid() && !THREAD.is_gone()
}
