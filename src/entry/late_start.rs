//! The CPU time of the constructors that a profile from the environment has to wait for.
//!
//! It runs from the first of those, so it has nothing of the loader's relocating, or of a program before `exec`.

use crate::base::os::clock::Clock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

/// Less than this is the ordinary cost of starting a program.
const NOTABLE_NS: u64 = 1_000_000;

/// On the process's clock, or 0. The loader runs one constructor at a time.
static FIRST_NS: AtomicU64 = AtomicU64::new(0);

/// A library's constructors are about to run unsampled. It calls nothing of libc's.
pub fn note_constructor() {
    if FIRST_NS.load(Relaxed) == 0 {
        FIRST_NS.store(Clock::PROCESS.now_ns(), Relaxed);
    }
}

/// Call it before our own start, which is in no profile.
pub fn missed_ns() -> u64 {
    let first_ns = Some(FIRST_NS.load(Relaxed)).filter(|&first_ns| first_ns != 0);
    let missed_ns = first_ns.map(|first_ns| Clock::PROCESS.now_ns().saturating_sub(first_ns));
    missed_ns.filter(|&missed_ns| missed_ns >= NOTABLE_NS).unwrap_or(0)
}
