//! A lane is all that one handler needs to record a sample: a trace table, and room to unwind and spill.
//!
//! There are more lanes than CPUs. A handler takes any that is free, so none ever waits.

use super::arch::Context;
use super::os::perf::MAX_KERNEL_FRAMES;
use super::os::{Result, gate, memory, process};
use super::output::{Batch, OUTPUT, ProfileFile, State, thread_word};
use super::run::{Format, MAX_DEPTH, RUN, TOTALS, Weight};
use super::table::{Place, Trace, TraceTable};
use super::threads::Current;
use super::try_lock::{Guard, TryLock};
use super::unwind::{self, Shortcuts, Style, Walk, marker};
use core::sync::atomic::AtomicUsize;
use core::sync::atomic::Ordering::{Acquire, Release};

const TRACES: usize = 1024;
const BLOCKS: usize = 2048;
const MAX_LANES: usize = 256;

/// For profile.proto, a trace ends with the thread's id and state, and its name.
const THREAD_WORDS: usize = 3;
/// The longest trace, with its marker.
pub const TRACE_WORDS: usize = MAX_KERNEL_FRAMES + MAX_DEPTH + 1 + THREAD_WORDS;

const _: () = assert!(TraceTable::<TRACES, BLOCKS>::MAX_DEPTH >= TRACE_WORDS);

/// All zeros is an empty lane. Only the holder of its lock touches it.
#[repr(C, align(4096))]
pub struct Lane {
    shortcuts: Shortcuts,
    frames: [u64; TRACE_WORDS],
    table: TraceTable<TRACES, BLOCKS>,
    batch: Batch,
}

/// Apart from the lanes, whose pages are given back between runs.
#[repr(align(64))]
pub struct LaneLock(pub TryLock<Option<&'static mut Lane>>);

static LANES: [LaneLock; MAX_LANES] = [const { LaneLock(TryLock::new(None)) }; MAX_LANES];
static COUNT: AtomicUsize = AtomicUsize::new(0);

pub fn all() -> &'static [LaneLock] {
    LANES.get(..COUNT.load(Acquire)).unwrap_or_default()
}

/// Maps lanes until there are this many. The caller holds the session's lock, and nothing runs.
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
    lane.table.prefetch();
    if RUN.is_past_deadline() {
        // A last save, tried again ever more rarely in case something was busy.
        let late = TOTALS.filtered.add(samples);
        return (late.leading_zeros() != late.wrapping_sub(samples).leading_zeros()).then_some(u64::MAX);
    }
    if !RUN.passes_filter() {
        TOTALS.filtered.add(samples);
        return None;
    }
    let mut stack = current.own.stack.reaching(context.sp());
    let walk = unwind::walk(
        &context.registers(),
        &mut stack,
        lane.frames.get_mut(kernel_depth..kernel_depth + RUN.depth() + 1)?,
        Style::Profile(&mut lane.shortcuts),
    );
    if kernel_depth != 0 {
        lane.frames.iter_mut().zip(sample.kernel_frames).for_each(|(slot, &frame)| *slot = frame);
        // Readers step back a byte from every caller, though this one made no call.
        *lane.frames.get_mut(kernel_depth)? += 1;
    }
    let trace = with_thread(
        &mut lane.frames,
        kernel_depth + walk.depth,
        current.thread.tid(),
        sample.state,
        process::thread_name,
    )?;
    lane.table.add(trace, sample.weight, |trace| spill(&mut lane.batch, &trace));
    if walk.was_slow {
        current.skip_pending_sample();
    }
    Some(add_to_totals(&walk, samples))
}

/// Records a trace that `with_thread` made. False if every lane is busy.
pub fn record_trace(trace: &[u64], walk: &Walk, samples: u64) -> bool {
    let mut guard = take_any(&mut 0);
    let Some(Some(lane)) = guard.as_deref_mut() else { return false };
    lane.table.add(trace, RUN.weight_of(samples), |trace| spill(&mut lane.batch, &trace));
    add_to_totals(walk, samples);
    true
}

#[inline]
fn add_to_totals(walk: &Walk, samples: u64) -> u64 {
    if !walk.is_whole {
        TOTALS.cut.add(samples);
    }
    if walk.has_guesses {
        TOTALS.guessed.add(samples);
    }
    TOTALS.recorded.add(samples)
}

/// Returns the trace of the first `depth` words, with its thread if the format has a place for that.
#[inline]
pub fn with_thread(
    words: &mut [u64],
    depth: usize,
    tid: i32,
    state: Option<State>,
    name: impl FnOnce() -> [u64; 2],
) -> Option<&[u64]> {
    let trace = words.get_mut(..depth + thread_words())?;
    if let Some([id, name_words @ ..]) =
        trace.get_mut(depth..).and_then(<[u64]>::first_chunk_mut::<THREAD_WORDS>)
    {
        (*id, *name_words) = (thread_word(tid, state), name());
    }
    Some(trace)
}

fn thread_words() -> usize {
    if RUN.format() == Format::Legacy { 0 } else { THREAD_WORDS }
}

fn push(batch: &mut Batch, trace: &Trace<BLOCKS>) -> Option<u64> {
    batch.push(trace.weight, trace.depth, |frames| trace.copy_to(frames))
}

/// A full batch still has room for the deepest trace, in case the file is busy.
fn spill(batch: &mut Batch, evicted: &Trace<BLOCKS>) {
    TOTALS.evictions.add(1);
    if evicted.weight.samples == 0 {
        return;
    }
    if push(batch, evicted).is_none() {
        TOTALS.unwritten.add(evicted.weight.samples);
    }
    if batch.is_full()
        && let Some(_pass) = gate::DESCRIPTORS.pass()
        && let Some(mut output) = OUTPUT.try_lock()
    {
        output.write(batch);
    }
}

impl Lane {
    /// Writes what is new since the last save. A trace that the file has already gets its count updated.
    pub fn save(&mut self, output: &mut ProfileFile) {
        let Self { table, batch, .. } = self;
        let lost = TOTALS.lost().saturating_sub(output.lost_written);
        if lost == 0 && batch.is_empty() && !table.has_unsaved() {
            return;
        }
        let mut writer = match output.writer() {
            Ok(writer) => writer,
            // The table keeps its traces for a better time.
            Err(error) => return output.error = Some(error),
        };
        let mut outcome = Ok(());
        table.take_unsaved(|trace, place| {
            if writer.update(place.offset, place.weight.plus(trace.weight)) {
                return place.weight = place.weight.plus(trace.weight);
            }
            if batch.is_full() && outcome.is_ok() {
                outcome = writer.append(batch);
            }
            match outcome.ok().and_then(|()| push(batch, &trace)) {
                Some(offset) => {
                    *place = Place { offset: writer.place_of_last(batch, offset), weight: trace.weight }
                }
                None => _ = TOTALS.unwritten.add(trace.weight.samples),
            }
        });
        outcome = outcome.and_then(|()| writer.append(batch));
        if let Err(error) = outcome {
            table.forget_places();
            return output.give_up_on(batch, error);
        }
        if lost != 0 {
            batch.push(RUN.weight_of(lost), 1 + thread_words(), |words| {
                words.fill(0);
                words.iter_mut().take(1).for_each(|frame| *frame = marker::lost_samples());
            });
            match writer.append(batch) {
                Ok(()) => output.lost_written += lost,
                Err(error) => output.error = Some(error),
            }
            batch.clear();
        }
    }

    /// Counts what could not be saved as lost, and empties the lane.
    pub fn abandon(&mut self) {
        TOTALS.unwritten.add(self.batch.weight());
        self.table.take_unsaved(|trace, _| _ = TOTALS.unwritten.add(trace.weight.samples));
        self.clear();
    }

    /// Empties the lane and gives its memory back.
    pub fn clear(&mut self) {
        // SAFETY: a lane is whole pages of its own, and we have it exclusively.
        unsafe { memory::discard(&raw mut *self as usize, size_of::<Self>()) }
    }
}
