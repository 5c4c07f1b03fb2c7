//! One of a recorder's trace tables, and the way from it to the file.

use crate::base::arch::PAGE;
use crate::base::event::{MAX_EVENTS, Weight};
use crate::base::try_lock::TryLock;
use crate::sampler::names::LabelSet;
use crate::sampler::output::{Batch, Encoding, ProfileFile, TAG_WORDS, ThreadTag, with_tag};
use crate::sampler::table::{SavedRecord, TableSize, Trace, TraceTable};
use crate::sampler::totals::{InFlight, Totals};
use crate::sampler::unwind::marker;

const BATCH_BYTES: usize = size_of::<Batch>().next_multiple_of(64);

/// Only the holder of its lock touches it.
pub struct Shard {
    pub(super) table: TraceTable,
    /// Evicted traces wait here to be written.
    batch: &'static mut Batch,
    encoding: Encoding,
}

/// Empty while the recorder is closed.
#[repr(align(128))]
pub struct ShardLock(pub TryLock<Option<Shard>>);

impl ShardLock {
    pub const fn new() -> Self {
        Self(TryLock::new(None))
    }
}

fn push(batch: &mut Batch, encoding: Encoding, trace: &Trace) -> Option<u64> {
    batch.push(encoding, trace.column, trace.weight, trace.depth, |frames| trace.copy_to(frames))
}

/// A full batch still has room for the deepest trace, in case the file is busy.
#[inline]
fn evict(batch: &mut Batch, encoding: Encoding, trace: &Trace, totals: &[Totals]) {
    let Some(totals) = totals.get(trace.column) else { return };
    totals.evictions.add(1);
    if trace.weight.samples != 0 && push(batch, encoding, trace).is_none() {
        totals.unwritten.add(trace.weight.samples);
    }
}

impl Shard {
    /// It is whole pages.
    pub fn bytes(size: TableSize) -> usize {
        (BATCH_BYTES + size.bytes()).next_multiple_of(PAGE)
    }

    /// # Safety
    /// `bytes(size)` of zeros begin at the page `address`, and are the shard's for as long as it is used.
    pub unsafe fn new(address: usize, size: TableSize, encoding: Encoding) -> Self {
        // SAFETY: the caller's promise. All zeros is an empty batch.
        unsafe {
            Self {
                table: TraceTable::new(address + BATCH_BYTES, size),
                batch: &mut *(address as *mut Batch),
                encoding,
            }
        }
    }

    /// `spill` is given the batch whenever evictions have filled it.
    #[inline]
    pub fn add(
        &mut self,
        trace: &[u64],
        column: usize,
        weight: Weight,
        totals: &[Totals],
        spill: impl Fn(&mut Batch),
    ) {
        let Self { table, batch, encoding } = self;
        table.add(encoding.kept_part(trace), column, weight, |evicted| {
            evict(batch, *encoding, &evicted, totals);
            if evicted.weight.samples != 0 && batch.is_full() {
                spill(batch);
            }
        });
    }

    /// Whether evicted traces are waiting to be written.
    #[inline]
    pub fn is_full(&self) -> bool {
        self.batch.is_full()
    }

    /// Writes those traces.
    pub fn spill(&mut self, output: &mut ProfileFile) {
        if self.is_full() {
            output.write(self.batch);
        }
    }

    /// Writes what is new since the last save. A trace that the file has already gets its count updated.
    pub fn save(&mut self, output: &mut ProfileFile) {
        let (&mut Self { ref mut table, ref mut batch, encoding }, totals) =
            (&mut *self, output.metadata.totals());
        if batch.is_empty() && !table.has_unsaved() && !output.lacks_names() {
            return self.save_losses(output);
        }
        let mut writer = match output.writer() {
            Ok(writer) => writer,
            // The table keeps its traces for a better time.
            Err(error) => return output.error = Some(error),
        };
        let (mut outcome, mut unwritten) = (Ok(()), InFlight::default());
        table.take_unsaved(|trace, saved| {
            if writer.update(saved.offset, saved.weight.plus(trace.weight)) {
                return saved.weight = saved.weight.plus(trace.weight);
            }
            if batch.is_full() && outcome.is_ok() {
                outcome = writer.append(batch);
            }
            match outcome.ok().and_then(|()| push(batch, encoding, &trace)) {
                Some(word) => {
                    *saved = SavedRecord { offset: writer.place_of_last(batch, word), weight: trace.weight }
                }
                None => unwritten.add(trace.column, trace.weight.samples),
            }
        });
        unwritten.count_as_unwritten(totals);
        match outcome.and_then(|()| writer.append(batch)) {
            Ok(()) => self.save_losses(output),
            Err(error) => {
                table.forget_saved_records();
                output.give_up_on(batch, error);
            }
        }
    }

    /// Adds a marker for the samples that have been lost since the last save. The batch is empty.
    fn save_losses(&mut self, output: &mut ProfileFile) {
        let marker = output.metadata.lost_frame.unwrap_or_else(marker::lost_samples);
        for (column, totals) in output.metadata.totals().iter().enumerate() {
            let lost = totals.lost().saturating_sub(output.lost_written[column % MAX_EVENTS]);
            let tag = ThreadTag { tid: 0, column, state: None, labels: LabelSet::NONE };
            let mut words = [marker; 1 + TAG_WORDS];
            let Some(trace) = with_tag(&mut words, 1, tag, [0; 2]).filter(|_| lost != 0) else { continue };
            let sample_value =
                output.metadata.events().nth(column).map_or(0, |(event, _)| event.sample_value);
            let trace = self.encoding.kept_part(trace);
            let fill = |frames: &mut [u64]| frames.iter_mut().zip(trace).for_each(|(to, from)| *to = *from);
            self.batch.push(self.encoding, column, Weight::of(lost, sample_value), trace.len(), fill);
            match output.writer().and_then(|mut writer| writer.append(self.batch)) {
                Ok(()) => output.lost_written[column % MAX_EVENTS] += lost,
                Err(error) => output.error = Some(error),
            }
            self.batch.clear();
        }
    }

    /// For a recorder with no file: visits each trace that has gained weight since the last time, with its tag.
    pub fn drain(&mut self, mut visit: impl FnMut(&[u64], Weight)) {
        let mut empty = |batch: &mut Batch| {
            batch.visit(|samples, words| {
                if let [trace @ .., value] = words {
                    visit(trace, Weight { samples, value: *value });
                }
            });
            batch.clear();
        };
        empty(self.batch);
        self.table.take_unsaved(|trace, _| {
            push(self.batch, Encoding::Proto, &trace);
            empty(self.batch);
        });
    }

    /// Counts what could not be saved as lost.
    pub fn give_up(&mut self, totals: &[Totals]) {
        let mut unwritten = *self.batch.samples();
        self.table.take_unsaved(|trace, _| unwritten.add(trace.column, trace.weight.samples));
        unwritten.count_as_unwritten(totals);
    }
}
