//! The code of each process, as of some moment of the recording.

use super::functions::{FunctionId, Functions};
use super::recording::UNTIMED;
use crate::perf::record::Task;
use crate::perf::{Processes, Record, kernel};
use crate::symbols::Outline;
use crate::symbols::elf::Store;
use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexMap;
use std::collections::VecDeque;
use std::ops::Range;
use std::path::PathBuf;

/// How many ancestors are brought up to date with a process that is taken ahead of the clock.
const MAX_GENERATIONS: usize = 64;

/// How many of its records are searched for the one to take it to.
const MAX_RECORDS_AHEAD: usize = 10_000;

/// Addresses that are all in one symbol.
#[derive(Clone, Default)]
pub struct CodeSpan<'a> {
    pub addresses: Range<u64>,
    /// From the first of them on, to the end of the mapping. Empty if the code is missing.
    pub code: &'a [u8],
    pub function: FunctionId,
    /// The function begins with them.
    pub is_entry: bool,
}

pub struct Images<'a> {
    store: &'a Store,
    /// By path and build id, or why it cannot be had.
    outlines: IndexMap<(PathBuf, String), Result<Outline<'a>, String>, RandomState>,
    pub functions: Functions,
    pub processes: Processes,
    history: &'a [(u64, Record<'static>)],
    /// The first record that the clock has not passed.
    next: usize,
    /// By pid, the records that have not taken effect. A fork is in the lists of both processes.
    waiting: HashMap<u32, VecDeque<usize>>,
    /// By tid, how often it has come to stand for a new thread or program.
    lives: HashMap<u32, u32>,
    /// Changes whenever a `CodeSpan` may have become stale.
    pub version: usize,
}

fn pids_of(record: &Record) -> impl Iterator<Item = u32> + use<> {
    let (own, parent) = match record {
        Record::Mmap(mmap) => (Some(mmap.pid), None),
        Record::Comm { task, .. } | Record::Exit(task) => (Some(task.pid), None),
        Record::Fork { task, parent, .. } => {
            (Some(task.pid), Some(parent.pid).filter(|&pid| pid != task.pid))
        }
        _ => (None, None),
    };
    own.into_iter().chain(parent)
}

impl<'a> Images<'a> {
    /// `rewind` comes before each reading.
    pub fn new(store: &'a Store, history: &'a [(u64, Record<'static>)]) -> Self {
        let (outlines, processes, waiting, lives) = Default::default();
        let functions = Functions::new();
        Self { store, outlines, functions, processes, history, next: 0, waiting, lives, version: 0 }
    }

    /// Goes back to before the first record. The files and their functions stay.
    pub fn rewind(&mut self) {
        (self.processes, self.next, self.waiting, self.lives) = Default::default();
        for (index, (_, record)) in self.history.iter().enumerate() {
            pids_of(record).for_each(|pid| self.waiting.entry(pid).or_default().push_back(index));
        }
    }

    /// The last moment at which the images stay as they are.
    pub fn settled_until_ns(&self) -> u64 {
        self.history.get(self.next).map_or(u64::MAX, |&(time_ns, _)| time_ns.saturating_sub(1))
    }

    /// If the trace or the records have no times, this does nothing, and records are taken only as they are needed.
    pub fn advance_to(&mut self, time_ns: u64) {
        while time_ns != 0 && self.history.get(self.next).is_some_and(|&(next_ns, _)| next_ns <= time_ns) {
            self.apply(self.next);
            self.next += 1;
        }
    }

    /// The trace's clock lags. So if nothing is mapped there, this takes the process ahead to the record that maps
    /// the address, if that is no later than `horizon_ns`.
    pub fn look_ahead(&mut self, pid: u32, address: u64, horizon_ns: u64) {
        if self.has_mapped(pid, address) {
            return;
        }
        let is_birth = |record: &Record| matches!(record, Record::Fork { task, .. } if task.tid == pid);
        if self.take_ahead(pid, 1, horizon_ns, is_birth) && self.has_mapped(pid, address) {
            return;
        }
        self.take_ahead(pid, MAX_RECORDS_AHEAD, horizon_ns, |record| match record {
            Record::Mmap(mmap) => !mmap.is_data && (mmap.mapping.start..mmap.mapping.end).contains(&address),
            _ => false,
        });
    }

    fn has_mapped(&self, pid: u32, address: u64) -> bool {
        self.processes.get(pid).is_some_and(|process| process.space.find(address).is_some())
    }

    /// Takes the process ahead to an `exec` that the trace has shown, since the new program may be where the old one was.
    pub fn take_exec(&mut self, pid: u32, horizon_ns: u64) {
        let is_exec = |record: &Record| matches!(record, Record::Comm { is_exec: true, .. });
        self.take_ahead(pid, MAX_RECORDS_AHEAD, horizon_ns, is_exec);
    }

    /// Up to the first record that is wanted. False if the next `most` have none.
    fn take_ahead(
        &mut self,
        pid: u32,
        most: usize,
        horizon_ns: u64,
        is_wanted: impl Fn(&Record) -> bool,
    ) -> bool {
        let waiting = self.waiting.get(&pid).into_iter().flatten().copied().take(most);
        let is_in_time =
            |&index: &usize| self.history[index].0 <= horizon_ns || self.history[index].0 == UNTIMED;
        let found = waiting.take_while(is_in_time).find(|&index| is_wanted(&self.history[index].1));
        found.inspect(|index| self.catch_up(pid, index + 1, 0)).is_some()
    }

    fn catch_up(&mut self, pid: u32, end: usize, generation: usize) {
        while let Some(&index) = self.waiting.get(&pid).and_then(VecDeque::front).filter(|&&it| it < end) {
            let others = pids_of(&self.history[index].1).filter(|&other| other != pid);
            for other in others.filter(|_| generation < MAX_GENERATIONS) {
                self.catch_up(other, index, generation + 1);
            }
            self.apply(index);
        }
    }

    /// Unless it has taken effect already.
    fn apply(&mut self, index: usize) {
        let (record, mut is_new) = (&self.history[index].1, false);
        for pid in pids_of(record) {
            let list = self.waiting.entry(pid).or_default();
            is_new |= list.binary_search(&index).is_ok_and(|position| list.remove(position).is_some());
        }
        if !is_new {
            return;
        }
        self.version += 1;
        if let Record::Comm { task, is_exec: true, .. } | Record::Exit(task) = record {
            *self.lives.entry(task.tid).or_default() += 1;
        }
        self.processes.follow(record.clone());
    }

    pub fn life_of(&self, task: Task) -> u32 {
        self.lives.get(&task.tid).copied().unwrap_or(0)
    }

    /// The error says why there is no code.
    pub fn span(&mut self, pid: u32, address: u64) -> Result<CodeSpan<'a>, String> {
        let Some((piece, region)) = self.processes.get(pid).and_then(|it| it.space.piece(address)) else {
            return Err(match address >= kernel::START {
                true => "the kernel's code is not decoded; record with intel_pt//u".into(),
                false => "no file is mapped where control went, as with generated code".into(),
            });
        };
        let (outlines, mapping) = (&mut self.outlines, &region.mapping);
        let missing = |reason: &str| format!("no code for {}: {reason}", mapping.path.display());
        let file = *region.id.get_or_init(|| {
            let entry = outlines.entry((mapping.path.clone(), mapping.build_id.clone()));
            let index = entry.index();
            entry.or_insert_with(|| {
                Outline::open(self.store, &mapping.path, &mapping.build_id)
                    .map_err(|error| format!("{error:#}"))
            });
            index as u32
        });
        let outline = outlines[file as usize].as_ref().map_err(|reason| missing(reason))?;
        let offset = (address - mapping.start).saturating_add(mapping.file_offset);
        let span =
            outline.span(offset).ok_or_else(|| missing("it has none where it ran, so it has changed"))?;

        let before = (offset - span.offsets.start).min(address - piece.start);
        let after = (span.offsets.end - offset).min(piece.end - address);
        let end = offset.saturating_add(piece.end - address).min(outline.bytes.len() as u64);
        Ok(CodeSpan {
            addresses: address - before..address + after,
            code: &outline.bytes[(offset - before) as usize..end as usize],
            function: self.functions.id(file, outline, span.symbol),
            is_entry: span.is_entry && offset - before == span.offsets.start,
        })
    }
}
