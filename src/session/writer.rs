//! The thread that a handler starts to write a file. `sampler/recorder/writer.rs` says when.
//!
//! It runs with all signals blocked and without libc, so like the sampler it never allocates.

use super::quiet::{wait_for, wait_until};
use crate::base::os::descriptors::{self, PrivateThread};
use crate::base::os::{gate, process, thread};
use crate::sampler::recorder::writer::{self, JOB, Job, THREAD, Task};

pub(super) fn connect() {
    // SAFETY: it uses nothing of libc's.
    unsafe { writer::connect(run) }
}

/// Until the kernel no longer counts the thread. None if the disk keeps it for seconds.
pub(super) fn wait_until_gone() -> Option<()> {
    wait_until(|| THREAD.is_gone().then_some(()))
}

/// If it is the last thread, the process ends with its result.
extern "C" fn run() -> i32 {
    thread::set_name(c"sigprof-write");
    if let Some(job) = wait_for(&JOB).and_then(|mut slot| slot.take()) {
        // Before Linux 5.9 it shares the host's descriptors, on the same terms as a handler.
        let is_private =
            descriptors::leave_hosts().map(|()| PrivateThread::Writer.set(process::tid())).is_ok();
        let pass = (!is_private).then(|| wait_until(|| gate::DESCRIPTORS.pass()));
        if is_private || matches!(pass, Some(Some(_))) {
            write(job);
        }
        PrivateThread::Writer.set(0);
    }
    process::exit_code().unwrap_or(0)
}

fn write((recorder, task): Job) {
    // The profile may have ended since the job was left.
    let Some(mut output) = wait_for(&recorder.file).filter(|_| recorder.has_file_to_write()) else { return };
    // A disk that hangs should show that before a shard is taken, since a guest has only one.
    if output.bytes() != 0 && recorder.shards().len() == 1 {
        let _ = output.writer();
    }
    for lock in recorder.shards() {
        match (wait_for(&lock.0).as_deref_mut(), task) {
            (Some(Some(shard)), Task::Save) => shard.save(&mut output),
            (Some(Some(shard)), Task::Spill) => shard.spill(&mut output),
            _ => {}
        }
    }
    output.destination.rest();
}
