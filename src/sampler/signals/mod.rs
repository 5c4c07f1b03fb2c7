//! The signals that we use, and how we share them with the host.
//!
//! Threads are sampled with SIGPROF. One that blocks it, or whose host handles it, moves to a spare
//! signal, so the host's SIGPROF is always blocked, pending and waited for as it expects.

pub mod actions;

use crate::base::os::signal::{self, Info};
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicI32, AtomicU64};

/// The kernel never sends it. A real-time signal would queue while blocked, and end in a fatal SIGIO.
pub const USUAL_SPARE: i32 = libc::SIGSTKFLT;

/// What our timers put in their signals.
pub const TICK: usize = 0x7369_6770_726f_6601;
pub const INVITATION: usize = TICK + 1;
pub const WATCHDOG: usize = TICK + 2;
pub const GUEST_TICK: usize = TICK + 3;
pub const GUEST_WAIT: usize = TICK + 4;

const POLL_IN: i32 = 1;
const TRAP_PERF: i32 = 6;
/// The upper half of what our traps carry. The lower is the thread's id.
const TRAP_MARK: usize = TICK >> 32;
const LABEL_WORDS: usize = 32;

static PRIMARY: AtomicI32 = AtomicI32::new(libc::SIGPROF);
static SPARE: AtomicI32 = AtomicI32::new(USUAL_SPARE);
/// A bit for each descriptor number that a perf event of ours has had.
static LABELS: [AtomicU64; LABEL_WORDS] = [const { AtomicU64::new(0) }; LABEL_WORDS];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Perf,
    Tick,
    Invitation,
    Watchdog,
    GuestTick,
    GuestWait,
    Host,
}

impl Origin {
    pub fn is_guests(self) -> bool {
        matches!(self, Self::GuestTick | Self::GuestWait)
    }

    #[inline]
    pub fn of(info: &Info) -> Self {
        match (info.code, info.value) {
            // The second is for a signal that has codes of its own, as SIGTRAP does.
            (POLL_IN | libc::SI_SIGIO, fd) if is_label(fd as i32) => Self::Perf,
            (TRAP_PERF, value) if value >> 32 == TRAP_MARK => Self::Perf,
            (libc::SI_TIMER, TICK) => Self::Tick,
            (libc::SI_TIMER, INVITATION) => Self::Invitation,
            (libc::SI_TIMER, WATCHDOG) => Self::Watchdog,
            (libc::SI_TIMER, GUEST_TICK) => Self::GuestTick,
            (libc::SI_TIMER, GUEST_WAIT) => Self::GuestWait,
            _ => Self::Host,
        }
    }
}

pub fn primary() -> i32 {
    PRIMARY.load(Relaxed)
}

/// Only before the first profile starts.
pub fn set_primary(signal: i32) {
    PRIMARY.store(signal, Relaxed);
}

pub fn spare() -> i32 {
    SPARE.load(Relaxed)
}

/// For an event that raises traps, SIGTRAP is the spare signal and every thread is on it. Only while nothing runs.
pub fn set_uses_traps(uses_traps: bool) {
    SPARE.store(if uses_traps { libc::SIGTRAP } else { USUAL_SPARE }, Relaxed);
}

pub fn uses_traps() -> bool {
    spare() == libc::SIGTRAP
}

pub fn trap_value(tid: i32) -> u64 {
    (TRAP_MARK << 32) as u64 | u64::from(tid as u32)
}

/// The thread that a signal of ours is for, if the signal says.
pub fn trapped_thread(info: &Info) -> Option<i32> {
    (info.code == TRAP_PERF).then_some(info.value as i32)
}

fn label_bit(fd: i32) -> (&'static AtomicU64, u64) {
    (&LABELS[fd as usize / 64 % LABEL_WORDS], 1 << (fd as usize % 64))
}

pub fn add_label(fd: i32) {
    let (word, bit) = label_bit(fd);
    word.fetch_or(bit, Relaxed);
}

fn is_label(fd: i32) -> bool {
    let (word, bit) = label_bit(fd);
    word.load(Relaxed) & bit != 0
}

/// A pending signal does not say whether it was sent to the thread or the process, but its code mostly does.
pub fn make_pending_again(info: &Info) {
    signal::send_again(info, info.code == libc::SI_TKILL);
}

/// Drops what this thread's sources left pending, so that the host never sees it.
pub fn discard_ours(signal: i32) {
    discard(signal, |_| true);
}

/// Drops only some of ours. The timers of a guest and of the whole process often fire on the same tick.
pub fn discard(signal: i32, is_stale: fn(Origin) -> bool) {
    if signal == 0 || signal::pending() & signal::bit(signal) == 0 {
        return;
    }
    // One from perf and one from each timer, at most, can be ahead of the host's. Only one can be sent again.
    let mut kept = None;
    for info in (0..4).map_while(|_| signal::take_pending(signal)) {
        match Origin::of(&info) {
            Origin::Host => return make_pending_again(&info),
            origin if !is_stale(origin) => kept = Some(info),
            _ => {}
        }
    }
    kept.iter().for_each(|info| signal::send_again(info, true));
}
