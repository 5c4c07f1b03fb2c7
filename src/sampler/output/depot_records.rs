//! The depot's stacks in the file. Each has one record, whose values are replaced, since what is live also shrinks.

use super::proto::Writer;
use super::{Metadata, ThreadTag, with_tag};
use crate::base::event::Weight;
use crate::base::hooks::Kind;
use crate::base::murmur::murmur_hash_64a;
use crate::base::os::{Result, memory};
use crate::sampler::depot::{self, Amount, Stack, StackId};
use crate::sampler::scratch::TRACE_WORDS;
use core::sync::atomic::Ordering::Relaxed;

/// A stack's pairs of values. Those that its kind lacks are zeros.
type Values = [Weight; 3];

/// It belongs to the file of the one profile that has hooks.
pub struct DepotRecords {
    /// Mapped at first use.
    trace: Option<&'static mut [u64; TRACE_WORDS]>,
}

fn hash_of(values: &Values) -> u64 {
    murmur_hash_64a(values.map(|weight| [weight.samples, weight.value]).as_flattened(), 0)
}

fn values_of(stack: &Stack) -> Values {
    [stack.saved.get(), stack.live(), stack.at_peak()].map(Amount::rounded)
}

fn plus(values: Values, more: Values) -> Values {
    core::array::from_fn(|index| values[index].plus(more[index]))
}

fn pairs_of(kind: Kind, values: &Values) -> &[Weight] {
    values.get(..kind.pairs().len()).unwrap_or_default()
}

impl DepotRecords {
    pub const NONE: Self = Self { trace: None };

    /// For a file that is empty.
    pub fn forget() {
        let mut is_used = false;
        for (_, _, stack) in depot::all() {
            stack.offset.store(0, Relaxed);
            is_used |= stack.total.get() != Amount::default();
        }
        is_used.then(depot::note_change);
    }

    /// What has been saved stays with the last window. Before the first, so does all the rest.
    pub fn begin_window(is_first: bool) {
        for (_, _, stack) in depot::all() {
            stack.in_file.add(if is_first { &stack.in_file } else { &stack.saved }.get().negated());
            stack.saved.set(Amount::default());
        }
        depot::restart_peak();
    }

    /// A stack that gets no record counts as lost until it does. `backlog` says whether any can be added.
    pub fn write(&mut self, writer: &mut Writer, metadata: &Metadata, backlog: Result<()>) -> Result<()> {
        let stacks = || depot::all().filter(|&(_, kind, _)| metadata.hooks.has(kind));
        let mut outcome = backlog.and_then(|()| self.map());
        for (id, kind, stack) in stacks() {
            stack.saved.set(stack.in_file.get());
            let (values, offset) = (values_of(stack), stack.offset.load(Relaxed));
            if offset == 0 && outcome.is_ok() && (id.is_lost() || values != Values::default()) {
                stack.offset.store(self.add(writer, metadata, id, kind, &values).unwrap_or(0), Relaxed);
                stack.written.store(hash_of(&values), Relaxed);
            } else if !id.is_lost() {
                update(writer, stack, kind, &values);
            }
        }
        outcome = writer.finish().and(outcome);
        let mut unwritten = [Values::default(); Kind::ALL.len()];
        for (id, kind, stack) in stacks().filter(|_| outcome.is_err()) {
            if !writer.holds(stack.offset.load(Relaxed)) {
                stack.offset.store(0, Relaxed);
                if !id.is_lost() {
                    unwritten[kind as usize] = plus(unwritten[kind as usize], values_of(stack));
                }
            }
        }
        for (kind, unwritten) in
            Kind::ALL.into_iter().zip(unwritten).filter(|&(kind, _)| metadata.hooks.has(kind))
        {
            StackId::lost(kind)
                .stack()
                .inspect(|stack| update(writer, stack, kind, &plus(values_of(stack), unwritten)));
        }
        outcome
    }

    pub fn map(&mut self) -> Result<()> {
        if self.trace.is_none() {
            // SAFETY: the mapping is new, zeroed and never unmapped.
            self.trace = Some(unsafe { &mut *(memory::map(size_of::<[u64; TRACE_WORDS]>())? as *mut _) });
        }
        Ok(())
    }

    fn add(
        &mut self,
        writer: &mut Writer,
        metadata: &Metadata,
        id: StackId,
        kind: Kind,
        values: &Values,
    ) -> Option<u64> {
        let words = self.trace.as_deref_mut()?;
        let (depth, labels) = id.copy_frames(words)?;
        let length =
            with_tag(words, depth, ThreadTag { tid: 0, column: 0, state: None, labels }, [0; 2])?.len();
        let first_pair =
            metadata.totals().len() + metadata.hooks.pairs().position(|(other, _)| other == kind)?;
        Some(writer.add_values(first_pair, pairs_of(kind, values), words.get_mut(..length)?))
    }
}

fn update(writer: &Writer, stack: &Stack, kind: Kind, values: &Values) {
    let (offset, hash) = (stack.offset.load(Relaxed), hash_of(values));
    if offset != 0 && stack.written.load(Relaxed) != hash && writer.replace(offset, pairs_of(kind, values)) {
        stack.written.store(hash, Relaxed);
    }
}
