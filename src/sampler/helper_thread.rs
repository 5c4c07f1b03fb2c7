//! The thread that a handler starts for work on files. It has descriptors of its own, does one job and ends.
//!
//! A disk may hang, and another thread of the host's may close a descriptor and reuse its number just as we use it.
//! Nobody waits for this thread, and no call of the host's can reach what it opens.

use crate::base::fork::reset_in_child;
use crate::base::os::thread::{self, OwnThread};
use crate::base::os::{descriptors, process};
use crate::base::try_lock::TryLock;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicUsize};

/// A recorder is named by its address, which is good for ever.
#[derive(Clone, Copy)]
pub enum Job {
    /// All that is new in a recorder.
    Save(usize),
    /// Only the traces that its full tables have evicted.
    Spill(usize),
    /// Of the module that `modules::debug_frame` has noted.
    ReadDebugFrame,
}

#[derive(PartialEq, Eq)]
pub enum Start {
    Started,
    /// It still has an earlier job.
    Busy,
    Failed,
}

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

/// Whether the thread is safer for the host than doing the work in the handler.
pub fn is_safer(may_hang: bool) -> bool {
    if descriptors::are_private() {
        return false;
    }
    // A seccomp filter might kill the host for the thread's system calls. That is risked only with one that the program
    // was started under, as a container's is. Without the thread, only libc's calls are kept from our descriptor.
    if may_hang {
        return WAS_SANDBOXED.load(Relaxed) || !process::is_sandboxed();
    }
    // A host with one thread may depend on having no second. Behind a real-time thread, one that inherits its
    // priority might never run.
    !process::is_alone() && !process::is_sandboxed() && !thread::is_real_time()
}

/// Call it with all signals blocked.
pub fn start(job: Job) -> Start {
    let Some(mut slot) = JOB.try_lock().filter(|_| THREAD.tid() == 0) else { return Start::Busy };
    *slot = Some(job);
    // SAFETY: `connect` stored such a function or 0, and the thread is not running.
    let has_started = unsafe {
        let body = core::mem::transmute::<usize, Option<extern "C" fn() -> i32>>(BODY.load(Relaxed));
        body.is_some_and(|body| THREAD.start(body).is_ok())
    };
    if has_started { Start::Started } else { Start::Failed }
}

/// Whether this is the thread, or the last one, which stays listed for a moment after it has ended.
pub fn is_thread(tid: i32) -> bool {
    tid == THREAD.latest_tid() && !THREAD.is_gone()
}
