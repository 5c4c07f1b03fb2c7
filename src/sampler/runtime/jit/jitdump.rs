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
    // A JIT maps its dump before it generates code, so the first search finds it. Later ones grow ever rarer.
    let pause_ns = now_ns.saturating_sub(began_ns).max(LEAST_PAUSE_NS);
    let take_turn = |due_ns| (due_ns <= now_ns).then_some(now_ns.saturating_add(pause_ns));
    if !is_in_use() && NEXT_SEARCH_NS.fetch_update(Relaxed, Relaxed, take_turn).is_ok() {
        search();
    }
    is_in_use().then(|| jitdump::stamp(now_ns, began_ns))
}

#[cold]
#[inline(never)]
fn search() {
    let Ok(file) = File::open(c"/proc/thread-self/maps", libc::O_RDONLY) else { return };
    let is_own =
        |line: &maps::Line| line.is_executable && jitdump::pid_in(line.path) == Some(owner::pid() as u64);
    let _ = file.for_each_line_start::<LINE_BYTES>(|line| {
        if let Some(line) = maps::parse(line.trim_ascii_end()).filter(|line| !is_in_use() && is_own(line)) {
            match modules::add_marker(line.addresses, line.path) {
                Some(()) => IS_FOUND.store(true, Relaxed),
                None => NEXT_SEARCH_NS.store(0, Relaxed),
            }
        }
    });
}
