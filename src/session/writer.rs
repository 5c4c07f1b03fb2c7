//! The thread that a handler starts to write a file. `sampler/writer.rs` says when.
//!
//! It runs with all signals blocked and without libc, so like the sampler it never allocates.

use super::quiet::{wait_for, wait_until};
use crate::base::os::descriptors::{self, PrivateThread};
use crate::base::os::{gate, process, thread};
use crate::base::try_lock::TryLock;
use crate::sampler::output::{OUTPUT, ProfileFile};
use crate::sampler::run::RUN;
use crate::sampler::writer::{self, JOB, THREAD, Task};
use crate::sampler::{guest, lane};

pub(super) fn connect() {
    // SAFETY: it uses nothing of libc's.
    unsafe { writer::connect(run) }
}

/// Until the kernel no longer counts the thread. None if the disk keeps it for seconds.
pub(super) fn wait_until_gone() -> Option<()> {
    wait_until(|| THREAD.is_gone().then_some(()))
}

/// # Safety
/// The caller is the only thread of a new child.
pub(super) unsafe fn after_fork() {
    THREAD.forget();
    PrivateThread::Writer.set(0);
    // SAFETY: the caller's promise.
    *unsafe { JOB.seize() } = None;
}

/// If it is the last thread, the process ends with its result.
extern "C" fn run() -> i32 {
    thread::set_name(c"sigprof-write");
    if let Some((address, task)) = wait_for(&JOB).and_then(|mut job| job.take()) {
        // Before Linux 5.9 it shares the host's descriptors, on the same terms as a handler.
        let is_private =
            descriptors::leave_hosts().map(|()| PrivateThread::Writer.set(process::tid())).is_ok();
        let pass = (!is_private).then(|| wait_until(|| gate::DESCRIPTORS.pass()));
        if is_private || matches!(pass, Some(Some(_))) {
            write(address, task);
        }
        PrivateThread::Writer.set(0);
    }
    process::exit_code().unwrap_or(0)
}

fn write(address: usize, task: Task) {
    let is_chosen = |file: &TryLock<ProfileFile>| &raw const *file as usize == address;
    // The profile may have ended since the job was left.
    if is_chosen(&OUTPUT)
        && let Some(mut output) = wait_for(&OUTPUT).filter(|_| RUN.has_file() && RUN.writes())
    {
        for lock in lane::all() {
            if let Some(Some(lane)) = wait_for(&lock.0).as_deref_mut() {
                lane.write(&mut output, task);
            }
        }
        output.destination.rest();
    } else if let Some(guest) = guest::all().find(|guest| is_chosen(&guest.file))
        && let Some(mut file) = wait_for(&guest.file)
    {
        // A guest has only one table, so a disk that hangs should show that before the table is taken.
        // The file of a guest that has been destroyed counts no bytes, and must be left alone.
        if file.bytes() != 0 {
            let _ = file.writer();
        }
        if let Some(Some(tally)) = wait_for(&guest.tally).as_deref_mut() {
            tally.write(&mut file, task);
        }
        file.destination.rest();
    }
}
