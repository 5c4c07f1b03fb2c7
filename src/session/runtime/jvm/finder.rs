//! Finds the machine for a profile that starts through the C API, as another agent's or a JNI library's does.

use super::library::Library;
use super::{Vm, is_joined, join, postponed};
use crate::base::os::signal;
use crate::loader::global_symbol;
use crate::sampler::runtime::java::Hotspot;
use crate::sampler::{self, events};
use crate::session::quiet::wait_until;
use crate::session::thread_life;
use std::mem::MaybeUninit;
use std::time::Duration;

const PAUSE: Duration = Duration::from_millis(10);

type GetCreatedVms = unsafe extern "C" fn(*mut Vm, i32, *mut i32) -> i32;

/// None unless the process has HotSpot's library.
fn lister() -> Option<GetCreatedVms> {
    (!global_symbol(c"AsyncGetCallTrace").is_null()).then_some(())?;
    // SAFETY: that is the function's type.
    unsafe { std::mem::transmute(global_symbol(c"JNI_GetCreatedJavaVMs")) }
}

fn is_left_to_join() -> bool {
    !is_joined() && (postponed::machine().is_some() || lister().is_some())
}

fn find() -> Option<Vm> {
    postponed::machine().or_else(|| created(lister()?))
}

/// Some versions list a machine from the start of its creation, and others from the end.
fn created(list: GetCreatedVms) -> Option<Vm> {
    let (mut vm, mut count) = (MaybeUninit::uninit(), 0);
    // SAFETY: it writes the count, and at most one machine.
    unsafe { (list(vm.as_mut_ptr(), 1, &mut count) == 0 && count == 1).then(|| vm.assume_init()) }
}

/// Joins the machine if the calling thread can. Returns whether there is one that is left to `join_later`.
pub fn join_now() -> bool {
    if !is_left_to_join() {
        return false;
    }
    let may_join = |vm: &Vm| match vm.jni() {
        Some(jni) => !jni.has_exception(),
        None => Library::of(*vm).is_ok_and(|library| !library.has_heap()),
    };
    // SAFETY: the caller is its thread, or it has only come as far as its agents. A profile without Java's
    // names is still of use.
    let _ = find().filter(may_join).map(|vm| unsafe { join(vm) });
    !is_joined()
}

/// The same for an endpoint that has just opened.
pub fn join_now_or_postpone() -> bool {
    is_left_to_join() && !find().is_some_and(postponed::postpone) && join_now()
}

/// Waits a while for that, so that a request has Java's frames from its start.
pub fn join_postponed() {
    if is_left_to_join() {
        join_later();
        wait_until(Hotspot::get);
    }
}

/// Starts a thread that waits for the machine, for as long as the profile runs or the endpoint listens.
pub fn join_later() {
    if !is_left_to_join() {
        return;
    }
    let _ = std::thread::Builder::new().name("sigprof".into()).spawn(move || {
        signal::with_all_blocked(|_| thread_life::become_service());
        while (events::any_running() || sampler::expects_requests()) && !is_joined() {
            if let Some(vm) = find() {
                let Some(library) = Library::of(vm).ok().filter(|_| !postponed::postpone(vm)) else { return };
                // SAFETY: it has started, and this is one of its threads for the while.
                library.takes_threads().then(|| unsafe { vm.attached(c"sigprof", || join(vm)) });
            }
            std::thread::sleep(PAUSE);
        }
    });
}
