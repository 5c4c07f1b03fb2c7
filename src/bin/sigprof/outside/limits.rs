//! How many events and rings this process may have.

use crate::perf::kernel;
use nix::sys::resource::{RLIM_INFINITY, Resource, getrlimit, setrlimit};

pub fn kernel_setting(name: &str) -> Option<i64> {
    kernel::setting(name)?.parse().ok()
}

/// None if there is no limit.
pub fn soft_limit(resource: Resource) -> Option<u64> {
    getrlimit(resource).ok().map(|(soft, _)| soft).filter(|&soft| soft != RLIM_INFINITY)
}

/// For the rings of a process without privileges. A user has an allowance for each CPU before the limit applies.
pub fn lockable_bytes() -> Option<u64> {
    let cpus = std::thread::available_parallelism().map_or(1, |cpus| cpus.get() as u64);
    let allowance = kernel_setting("perf_event_mlock_kb").unwrap_or(0) as u64 * 1024 * cpus;
    soft_limit(Resource::RLIMIT_MEMLOCK).map(|limit| limit + allowance)
}

/// Each thread needs a descriptor for each CPU, and each mapped file one. A command must be started before this.
pub fn raise_descriptor_limit() {
    let _ = getrlimit(Resource::RLIMIT_NOFILE)
        .and_then(|(_, hard)| setrlimit(Resource::RLIMIT_NOFILE, hard, hard));
}
