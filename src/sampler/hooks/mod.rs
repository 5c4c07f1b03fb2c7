//! What the wrappers of the allocator and of locks do. It keeps the handler's rules, since it runs in the middle of anything.
//!
//! Its functions that are not inlined lie in the wrappers' section, and so are left out of stacks.

mod capture;
pub mod heap;
pub mod locks;
pub mod profile;

use super::depot;
use crate::base::fork::reset_in_child;
use crate::base::hooks::Hooks;
use crate::base::os::gate;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

/// The holder of the session's lock sets these, and anyone may read them.
/// The heap's interval, or 0. It stays for as long as blocks that were weighed by it are remembered.
static INTERVAL: AtomicU64 = AtomicU64::new(0);
static HAS_LOCKS: AtomicBool = AtomicBool::new(false);
/// A wait can outlast the hooks.
static HAS_HAD_LOCKS: AtomicBool = AtomicBool::new(false);
static DEPTH: AtomicUsize = AtomicUsize::new(0);
static WANTS_PYTHON: AtomicBool = AtomicBool::new(false);
/// The endpoint wants samples, even while the profile is paused.
static IS_SERVED: AtomicBool = AtomicBool::new(false);

reset_in_child! {
    HAS_HAD_LOCKS.load(Relaxed).then(locks::after_fork);
    profile::set(None);
    // The parent's profile has its blocks, and would otherwise share them with each child's.
    turn_off(|| {});
}

pub fn running() -> Hooks {
    Hooks { heap: Some(INTERVAL.load(SeqCst)).filter(|&it| it != 0), has_locks: HAS_LOCKS.load(SeqCst) }
}

/// Those that are on already stay as they are.
pub fn turn_on(hooks: Hooks, depth: usize, wants_python: bool) {
    WANTS_PYTHON.store(wants_python, SeqCst);
    depot::reserve();
    hooks.heap.is_some().then(heap::make_ready);
    DEPTH.fetch_max(depth, SeqCst);
    HAS_HAD_LOCKS.fetch_or(hooks.has_locks, SeqCst);
    HAS_LOCKS.fetch_or(hooks.has_locks, SeqCst);
    let _ = INTERVAL.compare_exchange(0, hooks.heap.unwrap_or(0), SeqCst, SeqCst);
}

/// Forgets all that they have measured. `shut` shuts the depot's gate, if other threads may be passing.
pub fn turn_off(shut: impl FnOnce()) {
    let was_on = running().any();
    INTERVAL.store(0, SeqCst);
    HAS_LOCKS.store(false, SeqCst);
    IS_SERVED.store(false, SeqCst);
    if was_on {
        shut();
        heap::forget_blocks();
        locks::forget_releases();
        depot::clear();
        DEPTH.store(0, SeqCst);
        gate::DEPOT.reopen();
    }
}

pub fn is_served() -> bool {
    IS_SERVED.load(Relaxed)
}

pub fn set_served(is_served: bool) {
    IS_SERVED.store(is_served, SeqCst);
}

fn is_paused() -> bool {
    !is_served() && profile::is_paused()
}
