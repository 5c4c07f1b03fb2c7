//! The signals that we use, and how we share them with the host.
//!
//! Threads are sampled with SIGPROF. One that blocks it, or whose host handles it, moves to a spare
//! signal, so the host's SIGPROF is always blocked, pending and waited for as it expects.

pub mod actions;

use super::totals::COLUMNS;
use crate::base::os::signal::{self, Info};
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicI32, AtomicU64};

/// The kernel never sends it. A real-time signal would queue while blocked, and end in a fatal SIGIO.
pub const USUAL_SPARE: i32 = libc::SIGSTKFLT;

/// What our timers put in their signals.
pub const ATTACH: usize = 0x7369_6770_726f_6602;
pub const WATCHDOG: usize = ATTACH + 1;
pub const GUEST_WAIT: usize = ATTACH + 2;
pub const FINE: usize = ATTACH + 3;
const FIRST_TICK: usize = ATTACH + 4;

const POLL_IN: i32 = 1;
const TRAP_PERF: i32 = 6;
/// The upper half of what our traps carry. The lower is the thread's id.
const TRAP_MARK: usize = ATTACH >> 32;
const LABEL_WORDS: usize = 32;

static PRIMARY: AtomicI32 = AtomicI32::new(libc::SIGPROF);
static SPARE: AtomicI32 = AtomicI32::new(USUAL_SPARE);
/// A bit for each descriptor number that a perf event of ours has had.
static LABELS: [AtomicU64; LABEL_WORDS] = [const { AtomicU64::new(0) }; LABEL_WORDS];

/// Which of a thread's timers sent a signal.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub struct Tick(u8);

impl Tick {
    pub const GUESTS: Self = Self(COLUMNS as u8);

    pub fn of_column(column: usize) -> Self {
        Self(column as u8)
    }

    /// The column, or one past the last for the guests' timer.
    pub fn index(self) -> usize {
        self.0.into()
    }

    pub fn value(self) -> usize {
        FIRST_TICK + self.index()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// Any of the thread's perf events.
    Perf,
    Tick(Tick),
    /// It asks the thread to set itself up.
    Attach,
    Watchdog,
    /// The wall sampler has seen the thread asleep inside a guest.
    GuestWait,
    /// See `sampler::lockstep`.
    FineTimer,
    Host,
}

impl Origin {
    #[inline]
    pub fn of(info: &Info) -> Self {
        match (info.code, info.value) {
            // The second is for a signal that has codes of its own, as SIGTRAP does.
            (POLL_IN | libc::SI_SIGIO, fd) if is_label(fd as i32) => Self::Perf,
            (TRAP_PERF, value) if value >> 32 == TRAP_MARK => Self::Perf,
            (libc::SI_TIMER, value) if value.wrapping_sub(FIRST_TICK) <= COLUMNS => {
                Self::Tick(Tick((value - FIRST_TICK) as u8))
            }
            (libc::SI_TIMER, ATTACH) => Self::Attach,
            (libc::SI_TIMER, WATCHDOG) => Self::Watchdog,
            (libc::SI_TIMER, GUEST_WAIT) => Self::GuestWait,
            (libc::SI_TIMER, FINE) => Self::FineTimer,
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
    SPARE.load(SeqCst)
}

/// For an event that raises traps, SIGTRAP is the spare signal and every thread is on it.
/// Claim it first. Each thread moves over when it next brings its sources up to date.
pub fn set_spare(signal: i32) {
    SPARE.store(signal, SeqCst);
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
    take_pending(signal, COLUMNS + 4, |_, _| {});
}

/// Takes up to `most` signals of ours that are pending for this thread. Perf's merge into one, but each timer has its own.
pub fn take_pending(signal: i32, most: usize, mut visit: impl FnMut(Origin, &Info)) {
    if signal == 0 || signal::pending() & signal::bit(signal) == 0 {
        return;
    }
    for info in (0..most).map_while(|_| signal::take_pending(signal)) {
        match Origin::of(&info) {
            Origin::Host => return make_pending_again(&info),
            origin => visit(origin, &info),
        }
    }
}
