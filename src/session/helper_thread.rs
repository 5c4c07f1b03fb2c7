//! The body of the thread that a handler starts for work on files. `sampler/helper_thread.rs` says why.
//!
//! It runs with all signals blocked and without libc, so like the sampler it never allocates.

use super::quiet::{wait_for, wait_until};
use crate::base::os::descriptors::{self, PrivateThread};
use crate::base::os::{gate, process, thread};
use crate::sampler::helper_thread::{self, JOB, Job, THREAD};
use crate::sampler::modules::debug_frame;
use crate::sampler::output::ProfileFile;
use crate::sampler::recorder::{Recorder, Shard};

pub(super) fn connect() {
    // SAFETY: it uses nothing of libc's.
    unsafe { helper_thread::connect(run) }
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
            descriptors::leave_hosts().map(|()| PrivateThread::Helper.set(process::tid())).is_ok();
        let pass = (!is_private).then(|| wait_until(|| gate::DESCRIPTORS.pass()));
        if is_private || matches!(pass, Some(Some(_))) {
            match job {
                Job::Save(recorder) => write(recorder, Shard::save, ProfileFile::save_depot),
                Job::Spill(recorder) => write(recorder, Shard::spill, |_| {}),
                Job::ReadDebugFrame => _ = wait_until(debug_frame::read_requested),
            }
        }
        PrivateThread::Helper.set(0);
    }
    process::exit_code().unwrap_or(0)
}

fn write(address: usize, write_shard: fn(&mut Shard, &mut ProfileFile), write_rest: fn(&mut ProfileFile)) {
    // SAFETY: a job has the address of a recorder, and those are never freed.
    let recorder = unsafe { &*std::ptr::with_exposed_provenance::<Recorder>(address) };
    // The profile may have ended since the job was left.
    let Some(mut output) = wait_for(&recorder.file).filter(|_| recorder.has_file_to_write()) else { return };
    // A disk that hangs should show that before a shard is taken, since a guest has only one.
    if output.bytes() != 0 && recorder.shards().len() == 1 {
        let _ = output.writer();
    }
    for lock in recorder.shards() {
        if let Some(Some(shard)) = wait_for(&lock.0).as_deref_mut() {
            write_shard(shard, &mut output);
        }
    }
    write_rest(&mut output);
    output.destination.rest();
}
