//! Finds the machine for a profile that starts through the C API, as another agent's or a JNI library's does.

use super::library::Library;
use super::{Vm, is_joined, join};
use crate::base::os::{process, signal};
use crate::loader::global_symbol;
use crate::sampler::{self, events};
use crate::session::thread_life;
use std::mem::MaybeUninit;
use std::time::Duration;

const PAUSE: Duration = Duration::from_millis(10);

type GetCreatedVms = unsafe extern "C" fn(*mut Vm, i32, *mut i32) -> i32;

/// None unless the process has HotSpot's library.
fn lister() -> Option<GetCreatedVms> {
    (!is_joined() && !global_symbol(c"AsyncGetCallTrace").is_null()).then_some(())?;
    // SAFETY: that is the function's type.
    unsafe { std::mem::transmute(global_symbol(c"JNI_GetCreatedJavaVMs")) }
}

/// Some versions list a machine from the start of its creation, and others from the end.
fn created(list: GetCreatedVms) -> Option<Vm> {
    let (mut vm, mut count) = (MaybeUninit::uninit(), 0);
    // SAFETY: it writes the count, and at most one machine.
    unsafe { (list(vm.as_mut_ptr(), 1, &mut count) == 0 && count == 1).then(|| vm.assume_init()) }
}

/// Joins the machine if the calling thread can. Returns whether there is one that is left to `join_later`.
pub fn join_now() -> bool {
    let Some(list) = lister() else { return false };
    let may_join = |vm: &Vm| match vm.jni() {
        Some(jni) => !jni.has_exception(),
        None => Library::of(*vm).is_ok_and(|library| !library.has_heap()),
    };
    // SAFETY: the caller is its thread, or it has only come as far as its agents. A profile without Java's
    // names is still of use.
    let _ = created(list).filter(may_join).map(|vm| unsafe { join(vm) });
    !is_joined()
}

/// Starts a thread that waits for the machine, for as long as the profile runs or the endpoint listens.
pub fn join_later() {
    let Some(list) = lister() else { return };
    let _ = std::thread::Builder::new().name("sigprof".into()).spawn(move || {
        signal::with_all_blocked(|_| thread_life::become_service());
        while (events::any_running() || sampler::expects_requests()) && !is_joined() {
            if let Some(vm) = created(list).filter(|_| takes_threads()) {
                // SAFETY: it has started, and this is one of its threads for the while.
                unsafe { vm.attached(c"sigprof", || join(vm)) };
            }
            std::thread::sleep(PAUSE);
        }
    });
}

/// HotSpot starts this thread once it is ready for others.
fn takes_threads() -> bool {
    let mut is_found = false;
    let _ = process::for_each_thread(|tid| {
        is_found = is_found
            || process::read_thread_file(tid, b"comm", |name| Some(name == b"Service Thread")) == Some(true);
    });
    is_found
}
