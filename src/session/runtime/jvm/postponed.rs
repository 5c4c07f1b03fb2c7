//! Keeps an idle endpoint out of a machine that has virtual threads.
//!
//! Once anyone has asked for JVMTI, HotSpot calls into its runtime at each switch of a virtual thread, and for good.

use super::Vm;
use super::library::Library;
use crate::sampler::{events, hooks};
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;

static MACHINE: OnceLock<Vm> = OnceLock::new();
static IS_REQUESTED: AtomicBool = AtomicBool::new(false);

/// Whether joining can wait for the first request. If so, the machine is remembered for that.
pub fn postpone(vm: Vm) -> bool {
    let is_idle = || !IS_REQUESTED.load(SeqCst) && !events::any_running() && !hooks::running().any();
    if is_idle() && machine().is_none() {
        let Some(library) = Library::of(vm).ok().filter(Library::has_virtual_threads) else { return false };
        library.keep_all_lines();
        let _ = MACHINE.set(vm);
    }
    is_idle()
}

pub fn machine() -> Option<Vm> {
    MACHINE.get().copied()
}

/// Returns whether this is the first, and a machine has been waiting for it.
pub fn note_request() -> bool {
    !IS_REQUESTED.swap(true, SeqCst) && machine().is_some()
}
