//! Profiles of guests: the code that an embedded virtual machine runs.
//!
//! A thread is sampled for one only while its `threads::GuestState` says that it is inside.

mod frames;
mod range;

pub use frames::{Backtrace, LAST_ADDRESS, Setup, Translate, Translation};
pub use range::GuestRange;

use super::recorder::{Outlet, Recorder, ShardLock};
use super::sources::random_up_to;
use super::totals::Totals;
use crate::base::event::{Event, Trigger};
use crate::base::fork::reset_in_child;
use core::cell::UnsafeCell;
use core::sync::atomic::Ordering::{Acquire, Relaxed, Release, SeqCst};
use core::sync::atomic::{AtomicBool, AtomicPtr, AtomicU8, AtomicU64, AtomicUsize};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Phase {
    Free,
    /// Nobody may enter.
    Shut,
    Open,
}

/// Never freed, but reused, so anyone may touch the atomics at any time. Only the holder of the session's
/// lock changes the phase.
pub struct Guest {
    phase: AtomicU8,
    older: AtomicPtr<Guest>,
    period_ns: AtomicU64,
    is_wall: AtomicBool,
    signals_sleepers: AtomicBool,
    /// Time inside that no sample has taken yet.
    pub running: Credit,
    pub waiting: Credit,
    /// All the time that threads were seen inside.
    pub seen_ns: AtomicU64,
    setup: UnsafeCell<Setup>,
    pub recorder: Recorder,
}

// SAFETY: the setup is written only while the guest is shut and empty, and read only from inside an open one.
unsafe impl Sync for Guest {}

/// Nanoseconds. Anyone may add or take.
pub struct Credit(AtomicU64);

impl Credit {
    pub fn add(&self, ns: u64) {
        self.0.fetch_add(ns, Relaxed);
    }

    pub fn set(&self, ns: u64) {
        self.0.store(ns, Relaxed);
    }

    pub fn take_periods(&self, period_ns: u64) -> u64 {
        let before = self.0.fetch_update(Relaxed, Relaxed, |ns| ns.checked_rem(period_ns));
        before.ok().and_then(|ns| ns.checked_div(period_ns)).unwrap_or(0)
    }
}

/// Both are written only under the session's lock.
static NEWEST: AtomicPtr<Guest> = AtomicPtr::new(core::ptr::null_mut());
static IN_USE: AtomicUsize = AtomicUsize::new(0);

reset_in_child! {
    for guest in all() {
        // SAFETY: no other thread is left, and a guest is never half changed at a fork.
        unsafe { guest.recorder.leave_parents(true) };
        guest.reset_credit();
    }
}

/// The free ones too.
pub fn all() -> impl Iterator<Item = &'static Guest> {
    // SAFETY: the list holds only guests, which are never freed.
    let follow = |link: &AtomicPtr<Guest>| unsafe { link.load(Acquire).as_ref() };
    core::iter::successors(follow(&NEWEST), move |guest| follow(&guest.older))
}

pub fn in_use() -> impl Iterator<Item = &'static Guest> {
    all().filter(|guest| guest.phase() != Phase::Free)
}

pub fn any_in_use() -> bool {
    IN_USE.load(Relaxed) != 0
}

impl Guest {
    pub const fn new(shard: &'static [ShardLock; 1]) -> Self {
        Self {
            phase: AtomicU8::new(Phase::Free as u8),
            older: AtomicPtr::new(core::ptr::null_mut()),
            period_ns: AtomicU64::new(0),
            is_wall: AtomicBool::new(false),
            signals_sleepers: AtomicBool::new(false),
            running: Credit(AtomicU64::new(0)),
            waiting: Credit(AtomicU64::new(0)),
            seen_ns: AtomicU64::new(0),
            setup: UnsafeCell::new(Setup::NONE),
            recorder: Recorder::new(shard, Outlet::File),
        }
    }

    /// Call it once.
    pub fn add_to_list(&'static self) {
        self.older.store(NEWEST.load(Relaxed), Relaxed);
        NEWEST.store(core::ptr::from_ref(self).cast_mut(), Release);
    }

    #[inline]
    pub fn is_open(&self) -> bool {
        self.phase.load(SeqCst) == Phase::Open as u8
    }

    pub fn phase(&self) -> Phase {
        let phase = self.phase.load(SeqCst);
        [Phase::Shut, Phase::Open].into_iter().find(|&other| other as u8 == phase).unwrap_or(Phase::Free)
    }

    pub fn set_phase(&self, phase: Phase) {
        self.phase.store(phase as u8, SeqCst);
        IN_USE.store(in_use().count(), Relaxed);
    }

    #[inline]
    pub fn period_ns(&self) -> u64 {
        self.period_ns.load(Relaxed).max(1)
    }

    #[inline]
    pub fn is_wall(&self) -> bool {
        self.is_wall.load(Relaxed)
    }

    pub fn signals_sleepers(&self) -> bool {
        self.signals_sleepers.load(Relaxed)
    }

    pub fn set_clock(&self, event: &Event) {
        self.period_ns.store(event.period_ns, Relaxed);
        self.is_wall.store(event.trigger.is_wall(), Relaxed);
        self.signals_sleepers.store(event.trigger == Trigger::WallTimer, Relaxed);
    }

    /// # Safety
    /// The caller holds the session's lock, or has seen the guest open since it came inside.
    pub unsafe fn setup(&self) -> &Setup {
        // SAFETY: the caller's promise.
        unsafe { &*self.setup.get() }
    }

    /// Returns the old one.
    ///
    /// # Safety
    /// The caller holds the session's lock, and has seen nobody inside since the guest was last open.
    pub unsafe fn replace_setup(&self, setup: Setup) -> Setup {
        // SAFETY: the caller's promise.
        unsafe { self.setup.get().replace(setup) }
    }

    pub fn totals(&self) -> &Totals {
        self.recorder.totals(0)
    }

    pub fn reset_credit(&self) {
        self.seen_ns.store(0, Relaxed);
        // A random start makes the rounding fair to a short profile.
        [&self.running, &self.waiting]
            .iter()
            .for_each(|credit| credit.set(random_up_to(self.period_ns()) - 1));
    }
}
