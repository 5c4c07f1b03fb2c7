//! A thread's waits under gVisor, as the wrappers in `entry/wrap/gvisor.rs` report them.
//!
//! There a CPU timer fires some time after its tick, wherever the thread is by then, and so would end a wait early.
//! The thread's timers are therefore stopped for the call. Nor does gVisor tell where a thread sleeps, so that is kept here
//! for the wall sampler.

use super::{Thread, discovery, registry};
use crate::base::arch::{Context, Frame};
use crate::base::event::Trigger;
use crate::base::os::clock::{is_gvisor, tick_ns};
use crate::base::os::memory::read_checked;
use crate::base::os::process;
use crate::base::os::timer::Timer;
use core::sync::atomic::Ordering::{Relaxed, SeqCst};
use core::sync::atomic::{AtomicU8, AtomicU32, AtomicU64};

/// Older versions of gVisor poll a CPU timer as often as the time that is left on it, even while its thread sleeps.
/// So this is how late a signal can be. A thread whose waits we have never seen has a whole tick, and is polled less.
const LAG_NS: u64 = 1_000_000;

const OUTSIDE: u8 = 0;
const ENTERING: u8 = 1;
const INSIDE: u8 = 2;
const LEAVING: u8 = 3;

/// Only the thread itself writes it, though a handler of the host's may interrupt that.
pub struct Waits {
    phase: AtomicU8,
    /// How often it has entered or left a call.
    changes: AtomicU32,
    /// The wrapper's pc, stack pointer and frame pointer, and libc's function.
    call: [AtomicU64; 4],
    /// The thread's clock at its last signal.
    seen_ns: AtomicU64,
}

#[derive(Clone, Copy)]
pub struct Call {
    pub wrapper: Frame,
    pub callee: u64,
}

/// What used the CPU time that a signal stands for.
pub enum Place {
    Interrupted,
    Call(Call),
    /// The thread had left that code for a wait before the signal came.
    Unknown,
}

impl Waits {
    pub fn changes(&self) -> u32 {
        self.changes.load(SeqCst)
    }

    pub fn is_in_call(&self) -> bool {
        self.phase.load(SeqCst) != OUTSIDE
    }

    /// It holds if `changes` is the same before and after. A call that an exception has left still shows.
    pub fn present_call(&self) -> Option<Call> {
        (self.phase.load(SeqCst) == INSIDE).then(|| self.last_call())
    }

    fn last_call(&self) -> Call {
        let [pc, sp, fp, callee] = self.call.each_ref().map(|word| word.load(SeqCst));
        Call { wrapper: Frame { pc, sp, fp }, callee }
    }

    /// For a timer's signal, with the thread's clock.
    pub fn place_of_signal(&self, now_ns: u64, context: &Context) -> Place {
        self.seen_ns.store(now_ns, Relaxed);
        match self.phase.load(SeqCst) {
            LEAVING => Place::Call(self.last_call()),
            ENTERING => Place::Unknown,
            _ if context.was_waiting(read_checked) => Place::Unknown,
            _ => Place::Interrupted,
        }
    }
}

impl Thread {
    /// For a record that has a new thread. Elsewhere it leaves that page untouched.
    #[inline]
    pub(super) fn forget_waits(&self) {
        if is_gvisor() {
            self.waits.phase.store(OUTSIDE, SeqCst);
            self.waits.seen_ns.store(0, Relaxed);
        }
    }

    /// For a `longjmp`, which may leave a call that then never returns. Only the thread itself calls it.
    pub fn abandon_wait(&'static self) {
        if self.waits.is_in_call() {
            // The time since then is not that call's.
            self.waits.phase.store(ENTERING, SeqCst);
            Wait { tid: self.tid(), thread: Some(self) }.end();
        }
    }

    fn cpu_timers(&self) -> impl Iterator<Item = Timer> {
        let is_cpu = |trigger| matches!(trigger, Trigger::CpuClock | Trigger::WallClock);
        let events = self.columns().events().filter(move |event| is_cpu(event.trigger()));
        events.filter_map(|event| self.handles(event)?.timer())
    }

    /// They fire at once if a tick has passed since the last signal.
    fn restart_cpu_timers(&self) {
        let next_ns = self.waits.seen_ns.load(Relaxed) + LAG_NS;
        self.cpu_timers().for_each(|timer| timer.set_at(next_ns, tick_ns()));
    }
}

/// A call in progress. The host may jump out of it, so it needs no dropping.
#[derive(Clone, Copy)]
pub struct Wait {
    tid: i32,
    thread: Option<&'static Thread>,
}

impl Wait {
    /// Without the `caller`, it asks the kernel who that is.
    pub fn begin(
        Call { wrapper: Frame { pc, sp, fp }, callee }: Call,
        caller: Option<&'static Thread>,
    ) -> Self {
        let tid = caller.map_or_else(process::tid, Thread::tid);
        let wait = Self { tid, thread: caller.or_else(|| registry::of_tid(tid)) };
        wait.single_timers().for_each(Timer::stop);
        if let Some(thread @ Thread { waits, .. }) = wait.thread {
            // If the last call never returned, the time since then is not this one's.
            if waits.phase.swap(ENTERING, SeqCst) != OUTSIDE {
                thread.restart_cpu_timers();
            }
            // A signal that is overdue comes now.
            thread.cpu_timers().for_each(Timer::stop);
            waits.changes.fetch_add(1, SeqCst);
            waits.call.iter().zip([pc, sp, fp, callee]).for_each(|(word, value)| word.store(value, SeqCst));
            waits.phase.store(INSIDE, SeqCst);
        }
        wait
    }

    pub fn end(self) {
        if let Some(thread @ Thread { waits, .. }) = self.thread {
            // After a call by a handler of the host's, the place of this one is forgotten.
            let is_known = waits.phase.load(SeqCst) == INSIDE;
            waits.phase.store(if is_known { LEAVING } else { ENTERING }, SeqCst);
            waits.changes.fetch_add(1, SeqCst);
            thread.restart_cpu_timers();
            waits.phase.store(OUTSIDE, SeqCst);
        }
        self.single_timers().for_each(|timer| timer.set(tick_ns(), 0));
    }

    /// Those that bring the thread to the handler once.
    fn single_timers(self) -> impl Iterator<Item = Timer> {
        discovery::attach_timer(self.tid).into_iter().chain(self.thread.and_then(|it| it.reminder.timer()))
    }
}
