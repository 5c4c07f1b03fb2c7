//! The guard that keeps a thread out of the kernel while its fine timer is set.
//!
//! That timer's signal would end a wait. So while it is set, any system call of the thread's raises SIGSYS first, and our
//! handler takes the guard down. The kernel kills a thread that has SIGSYS blocked at that moment. So no handler of the
//! host's may block it, and ours lifts the guard before its first system call.

use super::Thread;
use crate::base::arch;
use crate::base::os::call_dispatch::{self, ALLOW, BLOCK};
use crate::base::os::clock::Clock;
use crate::base::os::seccomp::{self, Facility};
use crate::base::os::signal::{GLIBC_SIGNALS, bit};
use crate::base::os::{Errno, Result};
use crate::base::sparse::Sparse;
use crate::base::try_lock::{Guard, TryLock};
use crate::sampler::sources::{FineTimer, TickPattern, WakePhases};
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicU8, AtomicU32, AtomicU64};

/// By thread id, because the kernel reads a thread's byte until its very end, when its record may be another's.
static SELECTORS: Sparse<AtomicU8, 4096, 1024> = Sparse::new();

/// What a thread with no perf event keeps in order to notice and mend lockstep. Only the thread itself touches it.
pub struct Lockstep {
    pub wakes: WakePhases,
    /// How much more tick time the present burst may have before ticks are trusted again.
    pub distrust_ns: AtomicU64,
    /// Bursts until the next that is guarded.
    pub skips: AtomicU32,
    books: TryLock<Books>,
}

/// The part that is touched only with all signals blocked.
#[derive(Default)]
pub struct Books {
    pub timer: FineTimer,
    pub ticks: TickPattern,
    /// How many wakes had been seen at the last tick.
    pub wakes: u32,
    pub slack_ns: u64,
    /// What `lockstep::trap_signal` said at the start of the burst.
    pub changes: u32,
    pub is_timer_set: bool,
    /// The bits in which the real mask differs from the host's while the guard is up.
    mask_change: u64,
    is_enabled: Option<bool>,
}

impl Books {
    pub fn may_enable(&self) -> bool {
        self.is_enabled != Some(false)
    }
}

impl Lockstep {
    pub fn books(&self) -> Option<Guard<'_, Books>> {
        self.books.try_lock()
    }
}

impl Thread {
    /// Only the thread itself calls it. Most never do, and so never touch that page of their record.
    #[inline(always)]
    pub fn lockstep(&self) -> &Lockstep {
        if !self.has_lockstep.load(Relaxed) {
            self.begin_lockstep();
        }
        &self.lockstep
    }

    #[cold]
    fn begin_lockstep(&self) {
        let mask = call_dispatch::set_mask(u64::MAX, 0);
        if !self.has_lockstep.swap(true, Relaxed) {
            self.lockstep.wakes.clear();
            self.lockstep.distrust_ns.store(0, Relaxed);
            self.lockstep.skips.store(0, Relaxed);
            // SAFETY: whoever had the record before has ended, or is not in this process.
            *unsafe { self.lockstep.books.seize() } = Books::default();
        }
        call_dispatch::set_mask(mask, 0);
    }

    /// For a record that has a new thread.
    pub(super) fn forget_lockstep(&self) {
        self.has_lockstep.store(false, Relaxed);
        self.is_guarded.store(false, Relaxed);
    }

    /// Whether a call might raise SIGSYS, or has just done so. Anyone may ask.
    #[inline(always)]
    pub fn is_guarded(&self) -> bool {
        self.is_guarded.load(SeqCst)
    }

    /// The same, but false inside our handler, which may call a function of the host's.
    #[inline(always)]
    pub fn is_guard_in_force(&self) -> bool {
        self.is_guarded() && SELECTORS.get(self.tid() as usize).is_some_and(|it| it.load(Relaxed) == BLOCK)
    }

    #[inline(always)]
    fn select(&self, value: u8) {
        SELECTORS.get(self.tid() as usize).inspect(|selector| selector.store(value, SeqCst));
    }

    /// Lets our own calls through, while all signals are blocked.
    #[inline(always)]
    pub fn lift_guard(&self) {
        self.select(ALLOW);
    }

    /// Undoes `lift_guard`, unless the guard has been taken down. No call may follow but those that are exempt.
    #[inline(always)]
    pub fn lower_guard(&self) {
        if self.is_guarded() {
            self.select(BLOCK);
        }
    }

    /// Runs `work` with the guard lifted and all signals blocked, if the caller is the thread. A child of `vfork` is not.
    /// `work` may edit the mask. A signal that is pending afterwards finds `note`.
    #[inline(always)]
    pub fn with_guard_lifted(&self, note: usize, work: impl FnOnce(&mut u64)) {
        let mut mask = call_dispatch::set_mask(u64::MAX, 0);
        if call_dispatch::tid() == self.tid() {
            self.lift_guard();
            // SAFETY: nothing is on our stack while the thread runs elsewhere with its signals blocked.
            unsafe { arch::on_stack(self.stack_to_leave_for(&raw const mask as usize), || work(&mut mask)) };
            self.lower_guard();
        }
        call_dispatch::set_mask(mask, note);
    }

    /// Whether the kernel can guard this thread.
    pub fn enable_guard(&self, books: &mut Books) -> bool {
        let enable = || -> Result<()> {
            seccomp::check(Facility::CallDispatch)?;
            // A debugger would stop at each SIGSYS.
            let is_traced = seccomp::own_status([b"TracerPid:"]).is_ok_and(|[tracer]| tracer != 0);
            let selector =
                SELECTORS.reach(self.tid() as usize).filter(|_| !is_traced).ok_or(Errno(libc::EPERM))?;
            selector.store(ALLOW, SeqCst);
            call_dispatch::enable(selector)
        };
        if books.is_enabled.is_none() {
            books.is_enabled =
                Some(enable()).filter(|&it| it != Err(Errno(libc::EAGAIN))).map(|it| it.is_ok());
        }
        books.is_enabled == Some(true)
    }

    /// It takes effect at `lower_guard`. `mask` is the one that the host will run with.
    ///
    /// If that blocks SIGSYS, it is changed, and then no other handler may run: returning would restore the changed mask.
    /// So all must be blocked but `ours`.
    pub fn put_guard_up(&self, books: &mut Books, mask: &mut u64, ours: i32) -> Option<()> {
        let (traps, open) =
            (bit(libc::SIGSYS), !*mask & !(bit(libc::SIGKILL) | bit(libc::SIGSTOP) | bit(ours)));
        (open & traps != 0 || open & !GLIBC_SIGNALS == 0).then_some(())?;
        books.mask_change = if open & traps != 0 { 0 } else { traps | open };
        *mask ^= books.mask_change;
        self.is_guarded.store(true, SeqCst);
        Some(())
    }

    /// Call it with the guard lifted. `mask` is the one that the host will run with.
    pub fn take_guard_down(&self, mask: &mut u64) {
        if let Some(mut books) = self.lockstep.books().filter(|_| self.is_guarded()) {
            self.fine_timer.timer().inspect(|timer| timer.set(0, 0));
            books.timer.gather(Clock::THREAD.now_ns());
            books.is_timer_set = false;
            *mask = *mask & !books.mask_change | books.mask_change & bit(libc::SIGSYS);
        }
        self.is_guarded.store(false, SeqCst);
    }
}
