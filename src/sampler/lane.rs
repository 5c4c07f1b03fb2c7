//! A lane is all that one handler needs to record a sample: a trace table, and room to unwind and spill.
//!
//! There are more lanes than CPUs. A handler takes any that is free, so none ever waits.

use super::output::{OUTPUT, ProfileFile, State, THREAD_WORDS, for_format, with_thread};
use super::run::{MAX_DEPTH, RUN, Weight};
use super::table::TraceTable;
use super::tally::{Outlet, Tally};
use super::threads::Current;
use super::totals::TOTALS;
use super::unwind::{self, Shortcuts, Style, Walk};
use super::writer::Task;
use super::{feed, java, jit};
use crate::base::arch::Context;
use crate::base::os::perf::MAX_KERNEL_FRAMES;
use crate::base::os::{Result, memory, process};
use crate::base::try_lock::{Guard, TryLock};
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::{Acquire, Release};

const TRACES: usize = 1024;
const BLOCKS: usize = 2048;
const MAX_LANES: usize = 256;

/// The longest trace, with its marker.
pub const TRACE_WORDS: usize = MAX_KERNEL_FRAMES + MAX_DEPTH + 1 + jit::EXTRA_WORDS + THREAD_WORDS;

const _: () = assert!(TraceTable::<TRACES, BLOCKS>::MAX_DEPTH >= TRACE_WORDS);

/// All zeros is an empty lane. Only the holder of its lock touches it.
#[repr(C, align(4096))]
pub struct Lane {
    shortcuts: Shortcuts,
    frames: [u64; TRACE_WORDS],
    tally: Tally<TRACES, BLOCKS>,
    java_calls: java::Calls,
}

/// Apart from the lanes, whose pages are given back between runs.
#[repr(align(64))]
pub struct LaneLock(pub TryLock<Option<&'static mut Lane>>);

static LANES: [LaneLock; MAX_LANES] = [const { LaneLock(TryLock::new(None)) }; MAX_LANES];
static COUNT: AtomicUsize = AtomicUsize::new(0);

pub fn all() -> &'static [LaneLock] {
    LANES.get(..COUNT.load(Acquire)).unwrap_or_default()
}

/// Maps lanes until there are this many. The caller holds the session's lock.
pub fn allocate(count: usize) -> Result<()> {
    let new = LANES.get(all().len()..count.min(MAX_LANES)).unwrap_or_default();
    if !new.is_empty() {
        let first = memory::map(new.len() * size_of::<Lane>())? as *mut Lane;
        for (index, mut slot) in new.iter().filter_map(|lock| lock.0.try_lock()).enumerate() {
            // SAFETY: each lane is its own part of a new mapping, which is never unmapped.
            *slot = Some(unsafe { &mut *first.add(index) });
        }
        COUNT.fetch_add(new.len(), Release);
    }
    Ok(())
}

/// Tries `preferred` first, and updates it.
#[inline]
fn take_any(preferred: &mut usize) -> Option<Guard<'static, Option<&'static mut Lane>>> {
    let lanes = all();
    lanes.get(preferred.checked_rem(lanes.len())?).and_then(|lock| lock.0.try_lock()).or_else(|| {
        let (index, guard) =
            lanes.iter().enumerate().find_map(|(index, lock)| Some((index, lock.0.try_lock()?)))?;
        *preferred = index;
        Some(guard)
    })
}

pub struct Sample<'a> {
    pub weight: Weight,
    /// Leaf first.
    pub kernel_frames: &'a [u64],
    pub state: Option<State>,
}

/// Records the interrupted stack. Returns the run's total if it did.
#[inline]
pub fn record(current: &mut Current, context: &Context, sample: Sample) -> Option<u64> {
    let (samples, kernel_depth) = (sample.weight.samples, sample.kernel_frames.len());
    let Some(mut guard) = take_any(&mut current.own.lane) else {
        TOTALS.missed.add(samples);
        return None;
    };
    // Stopping ends the run and then takes each lane, so nothing is added behind its back.
    let lane = guard.as_deref_mut().filter(|_| current.thread.is_in_run())?;
    lane.tally.table.prefetch();
    if !RUN.writes() && !feed::is_on() || !RUN.passes_filter() {
        TOTALS.filtered.add(samples);
        return None;
    }
    let mut stack = current.own.stack.reaching(context.sp());
    let frames = lane.frames.get_mut(kernel_depth..kernel_depth + RUN.depth() + 1)?;
    let mut walk =
        unwind::walk(&context.registers(), &mut stack, frames, Style::Profile(&mut lane.shortcuts));
    java::complete(&mut walk, context, &mut stack, frames, &mut lane.java_calls);
    let depth = jit::annotate(lane.frames.get_mut(kernel_depth..)?, &walk);
    if kernel_depth != 0 {
        lane.frames.iter_mut().zip(sample.kernel_frames).for_each(|(slot, &frame)| *slot = frame);
        // Readers step back a byte from every caller, though this one made no call.
        *lane.frames.get_mut(kernel_depth)? += 1;
    }
    let name = thread_name(current.thread.tid(), process::thread_name);
    let trace =
        with_thread(&mut lane.frames, kernel_depth + depth, current.thread.whose(sample.state), name)?;
    let total = deliver(&mut lane.tally, trace, &walk, sample.weight);
    // Until the writer has taken this lane's evicted traces, the next lane has more room.
    current.own.lane += usize::from(lane.tally.is_full());
    if walk.was_slow {
        current.skip_pending_sample();
    }
    total
}

/// Asking the kernel takes a system call, so it is done only if the name has a use.
#[inline]
pub fn thread_name(tid: i32, ask_kernel: impl FnOnce() -> [u64; 2]) -> [u64; 2] {
    let is_wanted = !RUN.format().is_legacy() || feed::is_on();
    if is_wanted { java::thread_names::of(tid).unwrap_or_else(ask_kernel) } else { [0; 2] }
}

/// Records a trace that `with_thread` made. False if every lane is busy.
pub fn record_trace(trace: &[u64], walk: &Walk, samples: u64) -> bool {
    let mut guard = take_any(&mut 0);
    let Some(Some(lane)) = guard.as_deref_mut() else { return false };
    if RUN.is_running() {
        deliver(&mut lane.tally, trace, walk, RUN.weight_of(samples));
    }
    true
}

/// Returns the run's total if the trace went to its table.
#[inline]
fn deliver(tally: &mut Tally<TRACES, BLOCKS>, trace: &[u64], walk: &Walk, weight: Weight) -> Option<u64> {
    let samples = weight.samples;
    if feed::is_on() {
        feed::push(trace, weight);
    }
    if !RUN.writes() {
        TOTALS.filtered.add(samples);
        return None;
    }
    tally.add(for_format(trace, RUN.format()), weight, outlet);
    if !walk.is_whole {
        TOTALS.cut.add(samples);
    }
    if walk.has_guesses {
        TOTALS.guessed.add(samples);
    }
    Some(TOTALS.recorded.add(samples))
}

fn outlet() -> Outlet<'static> {
    Outlet { file: &OUTPUT, shape: RUN.shape(), totals: &TOTALS }
}

/// Lends a lane's room to unwind. None if every lane is busy.
pub fn with_scratch<T>(
    preferred: &mut usize,
    work: impl FnOnce(&mut [u64; TRACE_WORDS], &mut Shortcuts) -> Option<T>,
) -> Option<T> {
    let mut guard = take_any(preferred)?;
    let lane = guard.as_deref_mut()?;
    work(&mut lane.frames, &mut lane.shortcuts)
}

impl Lane {
    pub fn save(&mut self, output: &mut ProfileFile) {
        self.tally.save(output);
    }

    pub fn write(&mut self, output: &mut ProfileFile, task: Task) {
        self.tally.write(output, task);
    }

    /// Counts what could not be saved as lost, and empties the lane.
    pub fn abandon(&mut self) {
        self.tally.give_up(&TOTALS);
        self.clear();
    }

    /// Empties the lane and gives its memory back.
    pub fn clear(&mut self) {
        // SAFETY: a lane is whole pages of its own, and we have it exclusively.
        unsafe { memory::discard(&raw mut *self as usize, size_of::<Self>()) }
    }
}
