//! Finds `jit-PID.dump`, which may be in any folder. A JIT announces it by mapping it as code.
//!
//! The profile gets that mapping, and each sample with generated code its time. Any thread or handler may take a stamp.

use crate::base::fork::reset_in_child;
use crate::base::os::clock::Clock;
use crate::base::os::file::File;
use crate::base::os::owner;
use crate::base::{jitdump, maps};
use crate::sampler::modules;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicBool, AtomicU64};

const LINE_BYTES: usize = libc::PATH_MAX as usize + 128;
const LEAST_PAUSE_NS: u64 = 10_000_000;
/// A search takes time in proportion to the host's mappings, which may be tens of thousands.
const PAUSE_PER_WORK: u64 = 500;

static IS_FOUND: AtomicBool = AtomicBool::new(false);
static BEGAN_NS: AtomicU64 = AtomicU64::new(0);
static NEXT_SEARCH_NS: AtomicU64 = AtomicU64::new(0);

reset_in_child! {
    // The child's dump has another name.
    IS_FOUND.store(false, Relaxed);
    begin();
}

/// Call it before a profile's first sample.
pub fn begin() {
    BEGAN_NS.store(Clock::MONOTONIC.now_ns(), Relaxed);
    NEXT_SEARCH_NS.store(0, Relaxed);
}

pub(super) fn is_in_use() -> bool {
    IS_FOUND.load(Relaxed)
}

/// None while this process has no dump.
pub(super) fn stamp() -> Option<u64> {
    let (now_ns, began_ns) = (Clock::MONOTONIC.now_ns(), BEGAN_NS.load(Relaxed));
    // No search is due while one runs.
    let take_turn = |due_ns| (due_ns <= now_ns).then_some(u64::MAX);
    if !is_in_use() && NEXT_SEARCH_NS.fetch_update(Relaxed, Relaxed, take_turn).is_ok() {
        let pause_ns = search(now_ns.saturating_sub(began_ns));
        NEXT_SEARCH_NS.store(Clock::MONOTONIC.now_ns().saturating_add(pause_ns), Relaxed);
    }
    is_in_use().then(|| jitdump::stamp(now_ns, began_ns))
}

/// Returns the pause before the next search. `age_ns` is the profile's.
#[cold]
#[inline(never)]
fn search(age_ns: u64) -> u64 {
    let (began_ns, pid) = (Clock::THREAD.now_ns(), owner::pid() as u64);
    let add_if_own = |line: &[u8]| {
        let line = maps::parse(line.trim_ascii_end())?;
        (line.is_executable && jitdump::pid_in(line.path) == Some(pid))
            .then(|| modules::add_marker(line.addresses, line.path).is_some())
    };
    let file = File::open(c"/proc/thread-self/maps", libc::O_RDONLY);
    if let Ok(Some(is_added)) = file.and_then(|file| file.find_in_line_starts::<LINE_BYTES, _>(add_if_own)) {
        // If another thread was in the way, the next sample tries again.
        IS_FOUND.fetch_or(is_added, Relaxed);
        return 0;
    }
    // A JIT maps its dump before it generates code, so the first search finds it. Later ones grow ever rarer.
    let work_ns = Clock::THREAD.now_ns().saturating_sub(began_ns);
    age_ns.max(LEAST_PAUSE_NS).max(work_ns.saturating_mul(PAUSE_PER_WORK))
}
