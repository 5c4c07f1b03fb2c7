//! A trace table, and the way from it to a file.

use super::output::{Batch, ProfileFile, thread_words};
use super::run::{Shape, Weight};
use super::table::{Place, Trace, TraceTable};
use super::totals::Totals;
use super::unwind::marker;
use super::writer::{self, Task};
use crate::base::try_lock::TryLock;

/// All zeros is empty. Only the holder of its owner's lock touches it.
#[repr(C)]
pub struct Tally<const TRACES: usize, const BLOCKS: usize> {
    pub table: TraceTable<TRACES, BLOCKS>,
    batch: Batch,
}

/// Where evicted traces go.
pub struct Outlet<'a> {
    pub file: &'a TryLock<ProfileFile>,
    pub shape: Shape,
    pub totals: &'a Totals,
}

fn push<const BLOCKS: usize>(batch: &mut Batch, shape: &Shape, trace: &Trace<BLOCKS>) -> Option<u64> {
    batch.push(shape, trace.weight, trace.depth, |frames| trace.copy_to(frames))
}

/// A full batch still has room for the deepest trace, in case the file is busy.
fn spill<const BLOCKS: usize>(batch: &mut Batch, evicted: &Trace<BLOCKS>, outlet: &Outlet) {
    outlet.totals.evictions.add(1);
    if evicted.weight.samples == 0 {
        return;
    }
    if push(batch, &outlet.shape, evicted).is_none() {
        outlet.totals.unwritten.add(evicted.weight.samples);
    }
    if batch.is_full() {
        writer::write(outlet.file, Task::Spill, |output| {
            output.write(batch);
            true
        });
    }
}

impl<const TRACES: usize, const BLOCKS: usize> Tally<TRACES, BLOCKS> {
    #[inline]
    pub fn add<'a>(&mut self, trace: &[u64], weight: Weight, outlet: impl Fn() -> Outlet<'a>) {
        self.table.add(trace, weight, |evicted| spill(&mut self.batch, &evicted, &outlet()));
    }

    /// Whether evicted traces are waiting to be written.
    #[inline]
    pub fn is_full(&self) -> bool {
        self.batch.is_full()
    }

    pub fn write(&mut self, output: &mut ProfileFile, task: Task) {
        match task {
            Task::Save => self.save(output),
            Task::Spill if self.is_full() => output.write(&mut self.batch),
            Task::Spill => {}
        }
    }

    /// Writes what is new since the last save. A trace that the file has already gets its count updated.
    pub fn save(&mut self, output: &mut ProfileFile) {
        let (Self { table, batch }, shape, totals) = (self, output.subject.shape, output.subject.totals);
        let lost_frame = output.subject.lost_frame.unwrap_or_else(marker::lost_samples);
        let lost = totals.lost().saturating_sub(output.lost_written);
        if lost == 0 && batch.is_empty() && !table.has_unsaved() && !output.lacks_names() {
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
            match outcome.ok().and_then(|()| push(batch, &shape, &trace)) {
                Some(word) => {
                    *place = Place { offset: writer.place_of_last(batch, word), weight: trace.weight }
                }
                None => _ = totals.unwritten.add(trace.weight.samples),
            }
        });
        outcome = outcome.and_then(|()| writer.append(batch));
        if let Err(error) = outcome {
            table.forget_places();
            return output.give_up_on(batch, error);
        }
        if lost != 0 {
            batch.push(&shape, shape.weight_of(lost), 1 + thread_words(shape.format), |words| {
                words.fill(0);
                words.iter_mut().take(1).for_each(|frame| *frame = lost_frame);
            });
            match writer.append(batch) {
                Ok(()) => output.lost_written += lost,
                Err(error) => output.error = Some(error),
            }
            batch.clear();
        }
    }

    /// Counts what could not be saved as lost.
    pub fn give_up(&mut self, totals: &Totals) {
        totals.unwritten.add(self.batch.weight());
        self.table.take_unsaved(|trace, _| _ = totals.unwritten.add(trace.weight.samples));
    }
}
