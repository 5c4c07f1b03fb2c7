//! The threads that the watcher knows.

use super::watched::Watched;
use crate::base::os::clock::Clock;
use crate::base::os::owner;
use crate::base::os::{memory, process};
use crate::base::try_lock::TryLock;
use crate::sampler::run::RUN;
use crate::sampler::threads::TidMap;
use crate::sampler::totals::TOTALS;
use crate::sampler::unwind::Shortcuts;
use crate::sampler::writer;

/// The time of further threads is reported as lost.
const MAX_THREADS: usize = 1 << 14;

/// The watcher holds the lock during a round, and a thread that flushes holds it in between.
pub static ROSTER: TryLock<Roster> =
    TryLock::new(Roster { count: 0, periods: 0, shortcuts: None, threads: [const { None }; MAX_THREADS] });
/// The roster's ids. Written under its lock.
static KNOWN: TidMap = TidMap::new();

pub struct Roster {
    /// The entries after these are mapped for good, and wait to be used again.
    count: usize,
    /// The age of the run at the last round.
    periods: u64,
    shortcuts: Option<&'static mut Shortcuts>,
    threads: [Option<&'static mut Watched>; MAX_THREADS],
}

/// # Safety
/// All zeros is a valid `T`.
unsafe fn mapped<'a, T>(slot: &'a mut Option<&'static mut T>) -> Option<&'a mut T> {
    if slot.is_none() {
        // SAFETY: the mapping is new, zeroed and never unmapped.
        *slot = Some(unsafe { &mut *(memory::map(size_of::<T>()).ok()? as *mut T) });
    }
    slot.as_deref_mut()
}

fn periods_now() -> u64 {
    let now = Clock::MONOTONIC.now_ns();
    RUN.deadline_ns().map_or(now, |deadline| deadline.min(now)).saturating_sub(owner::since_ns())
        / RUN.period_ns()
}

impl Roster {
    fn all(&mut self) -> impl Iterator<Item = &mut &'static mut Watched> {
        self.threads.iter_mut().take(self.count).flatten()
    }

    /// Earlier time is not this watcher's to credit.
    pub fn begin(&mut self) {
        self.periods = periods_now();
    }

    /// `threads` is how many the process has, with the watcher. Returns whether any other is alive.
    pub fn visit_all(&mut self, threads: usize) -> bool {
        let (now, known) = (periods_now(), self.count);
        self.visit_from(0, now);
        if self.count != known || self.count + 1 != threads {
            let (own_tid, visited) = (process::tid(), self.count);
            let _ = process::for_each_thread(|tid| {
                if tid != own_tid
                    && !writer::is_thread(tid)
                    && KNOWN.get(tid).is_none()
                    && self.add(tid).is_none()
                {
                    TOTALS.missed.add(now - self.periods);
                }
            });
            self.visit_from(visited, now);
        }
        self.periods = now;
        threads > self.count + 1 || self.all().any(|thread| thread.is_alive())
    }

    fn visit_from(&mut self, mut index: usize, now: u64) {
        // SAFETY: all zeros is empty.
        let Some(shortcuts) = (unsafe { mapped(&mut self.shortcuts) }) else { return };
        while let Some(Some(thread)) = self.threads.get_mut(index).filter(|_| index < self.count) {
            if thread.visit(now, shortcuts).is_some() {
                index += 1;
            } else {
                KNOWN.remove(thread.tid());
                thread.finish();
                self.count -= 1;
                self.threads.swap(index, self.count);
            }
        }
    }

    fn add(&mut self, tid: i32) -> Option<()> {
        // SAFETY: all zeros is an entry that is not in use.
        let thread = unsafe { mapped(self.threads.get_mut(self.count)?) }?;
        KNOWN.insert(tid, 0).then_some(())?;
        thread.begin(tid, self.periods);
        self.count += 1;
        Some(())
    }

    pub fn settle(&mut self) {
        self.all().for_each(|thread| thread.settle());
    }

    /// Any thread may call this one.
    pub fn catch_up(&mut self) {
        let now = periods_now();
        self.all().for_each(|thread| thread.catch_up(now));
    }

    pub fn finish(&mut self) {
        self.catch_up();
        self.all().for_each(|thread| thread.finish());
        self.forget_all();
    }

    pub fn forget_all(&mut self) {
        if self.periods != 0 || self.count != 0 {
            // SAFETY: only the holder of our lock uses it.
            unsafe { KNOWN.clear() };
        }
        // A fork may have caught them half written.
        (self.count, self.periods) = (0, 0);
        if let Some(shortcuts) = &mut self.shortcuts {
            // SAFETY: it is a mapping of its own, and we have it exclusively.
            unsafe { memory::discard(&raw mut **shortcuts as usize, size_of::<Shortcuts>()) };
        }
    }
}
