//! Turns the heap's and the locks' hooks on for as long as the profile or the endpoint wants them.

use super::failure::Failure;
use super::quiet::wait_briefly;
use super::recorders::{self, PROFILE, REQUESTS};
use crate::base::hooks::Hooks;
use crate::base::os::gate;
use crate::sampler::{hooks, scratch};

/// Below this interval, or with locks, many threads may be preempted while they walk their stacks.
const BUSY_INTERVAL: u64 = 16 << 10;

pub(super) fn make_ready(wanted: Hooks, cpus: usize) -> Result<(), Failure> {
    let is_busy = wanted.has_locks || wanted.heap.is_some_and(|interval| interval < BUSY_INTERVAL);
    scratch::allocate(recorders::concurrency_if(is_busy, cpus)).map_err(Failure::Memory)
}

/// What a profile gets if it asks for these. An interval that is in use cannot change.
pub(super) fn granted(wanted: Hooks) -> Hooks {
    Hooks { heap: wanted.heap.and(hooks::running().heap.or(wanted.heap)), ..wanted }
}

/// The caller of each of these holds the session's lock.
pub(super) fn begin_profile(wanted: Hooks, depth: usize) {
    hooks::profile::set(wanted.any().then_some(&PROFILE));
    if wanted.any() {
        hooks::turn_on(wanted, depth, PROFILE.wants_python());
    }
}

pub(super) fn end_profile() {
    hooks::profile::set(None);
    turn_off_if_unused();
}

pub(super) fn serve(wanted: Hooks, depth: usize) {
    hooks::set_served(wanted.any());
    if wanted.any() { hooks::turn_on(wanted, depth, REQUESTS.wants_python()) } else { turn_off_if_unused() }
}

fn turn_off_if_unused() {
    if !hooks::is_served() && !hooks::profile::exists() {
        // A thread that has jumped out of a hook never gives its pass back. Clearing under it could only skew a sum.
        hooks::turn_off(|| _ = wait_briefly(|| gate::DEPOT.try_shut()));
    }
}
