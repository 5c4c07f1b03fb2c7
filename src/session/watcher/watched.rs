//! One thread as the watcher sees it.
//!
//! While its CPU clock stands still it is where it was, so an idle thread costs one system call a round.
//! A running thread takes its own samples, and is only told how much time they should stand for.

use crate::base::arch::Registers;
use crate::base::os::clock::Clock;
use crate::base::os::file::File;
use crate::base::os::memory::Plain;
use crate::base::os::process;
use crate::sampler::jit;
use crate::sampler::lane::{self, TRACE_WORDS};
use crate::sampler::names::LabelSet;
use crate::sampler::output::{State, Whose, with_thread};
use crate::sampler::run::RUN;
use crate::sampler::threads::{Thread, registry};
use crate::sampler::totals::TOTALS;
use crate::sampler::unwind::{self, Shortcuts, Stack, Style, Walk};
use crate::session::jvm;
use std::mem::{ManuallyDrop, replace, take};

const ATTEMPTS: usize = 3;
/// Descriptors that are left for the profile and for libraries.
const SPARE_DESCRIPTORS: u64 = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(u8)]
enum Seen {
    NotYet = 0,
    Running,
    /// With the stack in `trace`.
    Waiting,
    /// It woke before its stack was read, or its state may not be read.
    Unclear,
    /// The main thread stays listed after it has ended.
    Ended,
}

/// All zeros is valid. It belongs to the roster.
#[repr(C)]
pub struct Watched {
    tid: i32,
    seen: Seen,
    /// The stack lacks Java frames that may be had next time.
    is_provisional: bool,
    /// Its `syscall` file, among the watcher's own descriptors.
    file: ManuallyDrop<Option<File>>,
    cpu_ns: u64,
    /// These are all in periods.
    credited_to: u64,
    waited: u64,
    /// It goes to the next stack that can be read.
    unclear: u64,
    /// Not yet passed to its record.
    owed_ns: i64,
    walk: Walk,
    length: usize,
    trace: [u64; TRACE_WORDS],
}

impl Watched {
    pub fn begin(&mut self, tid: i32, periods: u64) {
        (self.tid, self.seen, self.file, self.credited_to) =
            (tid, Seen::NotYet, ManuallyDrop::new(None), periods);
        (self.waited, self.unclear, self.owed_ns) = (0, 0, 0);
    }

    pub fn tid(&self) -> i32 {
        self.tid
    }

    pub fn is_alive(&self) -> bool {
        self.seen != Seen::Ended
    }

    fn clock_ns(&self) -> Option<u64> {
        Clock::of_thread(self.tid).try_now_ns()
    }

    fn take_periods(&mut self, now: u64) -> u64 {
        let periods = now.saturating_sub(self.credited_to);
        self.credited_to += periods;
        let is_ours = registry::of_tid(self.tid).is_some_and(Thread::is_service);
        if RUN.is_paused() || RUN.signals_sleepers() || is_ours { 0 } else { periods }
    }

    /// None once the thread is gone.
    pub fn visit(&mut self, now: u64, shortcuts: &mut Shortcuts) -> Option<()> {
        let (earlier_ns, is_first) = (replace(&mut self.cpu_ns, 0), self.seen == Seen::NotYet);
        self.cpu_ns = self.clock_ns()?;
        if take(&mut self.is_provisional)
            || self.cpu_ns != earlier_ns
            || matches!(self.seen, Seen::NotYet | Seen::Unclear)
        {
            self.settle();
            // The walk would overwrite a trace that no lane has taken.
            TOTALS.missed.add(take(&mut self.waited));
            self.seen = (0..ATTEMPTS)
                .map(|_| self.look(shortcuts))
                .find(|&seen| seen != Seen::Unclear)
                .unwrap_or(Seen::Unclear);
        }
        let periods = self.take_periods(now);
        match self.seen {
            Seen::Waiting => self.waited += periods + take(&mut self.unclear),
            Seen::Unclear => self.unclear += periods,
            _ => {}
        }
        if !is_first && !RUN.is_paused() && !RUN.is_overdue() {
            let running_ns = if self.seen == Seen::Running { periods * RUN.period_ns() } else { 0 };
            self.owed_ns += running_ns as i64 - self.cpu_ns.saturating_sub(earlier_ns) as i64;
        }
        if self.owed_ns != 0
            && let Some(thread) = registry::of_tid(self.tid).filter(|thread| thread.is_in_run())
        {
            thread.owe(take(&mut self.owed_ns));
        }
        Some(())
    }

    fn look(&mut self, shortcuts: &mut Shortcuts) -> Seen {
        let mut line = [0; 200];
        let Some(line) = self.read_state(&mut line) else { return Seen::Unclear };
        let (pc, sp) = match process::sleeper_in(line) {
            Some((0, _)) => return Seen::Ended,
            Some(registers) if !RUN.signals_sleepers() => registers,
            _ => return Seen::Running,
        };
        let (mut stack, tid) = (Stack::of_another_thread(), self.tid);
        let frames = &mut self.trace[..RUN.depth() + 1];
        self.walk =
            unwind::walk(&Registers::of_sleeper(pc, sp), &mut stack, frames, Style::Profile(shortcuts));
        self.is_provisional = !jvm::complete_sleeper(tid, &mut self.walk, frames);
        let depth = jit::annotate(&mut self.trace, &self.walk);
        let now_ns = self.clock_ns().unwrap_or(self.cpu_ns);
        if replace(&mut self.cpu_ns, now_ns) != now_ns {
            return Seen::Unclear;
        }
        let labels = registry::of_tid(tid).map_or(LabelSet::NONE, Thread::labels);
        let name = lane::thread_name(tid, || name_of(tid));
        let trace =
            with_thread(&mut self.trace, depth, Whose { tid, state: Some(State::Waiting), labels }, name);
        self.length = trace.map_or(0, <[u64]>::len);
        Seen::Waiting
    }

    /// `running`, or numbers that end with the stack pointer and the pc.
    fn read_state<'a>(&mut self, line: &'a mut [u8]) -> Option<&'a [u8]> {
        let (file, is_new) = match self.file.take() {
            Some(file) => (file, false),
            None => (process::thread_file(self.tid, b"syscall").ok()?, true),
        };
        let length = file.read_at(line, 0).ok()?;
        // Once the process has changed its user, it cannot be opened again.
        if !is_new || file.number() as u64 + SPARE_DESCRIPTORS < process::limit(libc::RLIMIT_NOFILE) {
            *self.file = Some(file);
        }
        line.get(..length)
    }

    pub fn settle(&mut self) {
        if self.waited != 0 && lane::record_trace(&self.trace[..self.length], &self.walk, self.waited) {
            self.waited = 0;
        }
    }

    pub fn catch_up(&mut self, now: u64) {
        if self.seen == Seen::Waiting && self.clock_ns() == Some(self.cpu_ns) {
            self.waited += self.take_periods(now);
        }
        self.settle();
        TOTALS.missed.add(take(&mut self.unclear));
    }

    /// Only the watcher calls it.
    pub fn finish(&mut self) {
        self.settle();
        TOTALS.missed.add(
            take(&mut self.waited) + take(&mut self.unclear) + self.owed_ns.max(0) as u64 / RUN.period_ns(),
        );
        *self.file = None;
    }
}

fn name_of(tid: i32) -> [u64; 2] {
    let mut name = [0_u64; 2];
    process::read_thread_file(tid, b"comm", |text| {
        name.bytes_mut().iter_mut().zip(text).for_each(|(slot, byte)| *slot = *byte);
        Some(())
    });
    name
}
