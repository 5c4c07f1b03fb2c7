//! Plays a run on a made-up machine: a clock, a kernel that schedules and writes records, and perf that reads.

use super::buffer::Buffer;
use super::opcodes::Kind;
use super::options::{Buffers, Options};
use super::recording::{Entry, Recording};
use super::records::{EXIT, FINISHED_ROUND, FORK, Origin, record};
use super::run::{Action, Run, Step, Task};
use std::collections::HashSet;

/// How long the kernel takes for each thing that it does. It spans an MTC packet.
const KERNEL_TICKS: u64 = 577;
const IDLE: Task = Task { pid: 0, tid: 0 };

struct Machine<'a> {
    options: &'a Options,
    now: u64,
    steps: usize,
    buffers: Vec<Buffer>,
    /// The buffer that was given a task last.
    latest: usize,
    /// Each thread's tracing starts once in each buffer.
    started: HashSet<(u32, usize)>,
    entries: Vec<Entry>,
}

impl Run {
    pub fn record(&self, options: &Options) -> Recording<'_> {
        let cpus = if options.buffers == Buffers::PerThread { 0 } else { 2 };
        let mut machine = Machine {
            options,
            now: options.first_tsc,
            steps: 0,
            buffers: (0..cpus).map(|_| Buffer::new(options, None)).collect(),
            latest: 1,
            started: HashSet::new(),
            entries: Vec::new(),
        };
        let made_up = Origin { options, task: self.actions[0].0, cpu: 0, tsc: None };
        let (name, mappings) = self.attached.clone().unwrap_or(("perf-exec".into(), Vec::new()));
        machine.entries.push(Entry::Records(made_up.comm(&name, false)));
        machine.entries.extend(mappings.iter().map(|mapping| Entry::Records(made_up.mmap(mapping))));
        for (task, action) in self.repeated(options.rounds) {
            machine.play(*task, action);
        }
        machine.read_all(false);
        let streams = machine.buffers.into_iter().map(Buffer::into_stream).collect();
        Recording { run: self, options: options.clone(), streams, entries: machine.entries }
    }
}

impl<'a> Machine<'a> {
    fn play(&mut self, task: Task, action: &Action) {
        let index = self.schedule(task);
        match action {
            Action::Step(step) => self.step(index, step),
            Action::Signal => self.interrupt(index),
            Action::Map(mapping) => self.write(index, |origin| origin.mmap(mapping)),
            Action::Fork(child) => self.write(index, |origin| origin.fork_or_exit(FORK, *child, task)),
            Action::Exec(name) => self.write(index, |origin| origin.comm(name, true)),
            Action::Exit => {
                self.write(index, |origin| origin.fork_or_exit(EXIT, task, task));
                self.switch_out(index);
            }
        }
    }

    fn step(&mut self, index: usize, step: &Step) {
        let (options, number) = (self.options, self.steps);
        self.steps += 1;
        if self.overflows(index, number, step) {
            return;
        }
        if self.buffers[index].next.is_none() {
            self.pass(index, KERNEL_TICKS);
            if self.buffers[index].tracer.bytes_since_psb() > options.psb_bytes * 7 / 8 {
                self.buffers[index].synchronise();
            }
            self.buffers[index].leave_kernel(step.at);
        }
        self.pass(index, 1 + step.at.address % 3);
        let buffer = &mut self.buffers[index];
        // It comes a little late, and so in the middle of straight code too.
        if buffer.tracer.bytes_since_psb() >= options.psb_bytes && number % 4 == 0 {
            buffer.synchronise();
        }
        buffer.step(step);

        // Only after a branch that has a packet can a decoder know how far the program got.
        let has_packet = matches!(step.kind, Kind::Conditional { .. } | Kind::Return);
        let is_due = options.overflow.as_ref().is_some_and(|steps| steps.contains(&self.steps));
        if has_packet && is_due {
            return buffer.begin_overflow();
        }
        self.read_if_due(index, number);
        if self.steps.is_multiple_of(options.interrupt_steps.saturating_mul(3)) {
            self.switch_out(index);
        } else if self.steps.is_multiple_of(options.interrupt_steps) {
            self.interrupt(index);
        }
    }

    /// Whether this step is lost.
    fn overflows(&mut self, index: usize, number: usize, step: &Step) -> bool {
        if self.buffers[index].tracer.is_overflowing {
            self.pass(index, 2);
            if self.options.overflow.as_ref().unwrap().contains(&number) {
                return true;
            }
            self.buffers[index].end_overflow(step.at);
        }
        false
    }

    fn read_if_due(&mut self, index: usize, number: usize) {
        let full = self.options.full_buffer.clone().unwrap_or(usize::MAX..usize::MAX);
        if number == full.start {
            self.read_all(true);
        } else if number == full.end {
            self.switch_out(index);
            self.buffers[index].consumed = self.buffers[index].tracer.packets.bytes.len();
        } else if self.options.snapshots.contains(&number) {
            self.switch_out(index);
            let origin = self.origin(index);
            self.entries.extend(self.buffers[index].snapshot(origin));
            self.entries.push(Entry::Records(record(FINISHED_ROUND, 0, &[])));
        } else if self.buffers[index].unread_bytes() >= self.options.chunk_bytes && !full.contains(&number) {
            self.read_all(false);
        }
    }

    fn read_all(&mut self, is_full: bool) {
        for index in 0..self.buffers.len() {
            let origin = self.origin(index);
            self.entries.extend(self.buffers[index].read(origin, is_full));
        }
        self.entries.push(Entry::Records(record(FINISHED_ROUND, 0, &[])));
    }

    /// Returns the buffer of a task, after giving it a CPU if it has none. The CPUs take turns, so threads migrate.
    fn schedule(&mut self, task: Task) -> usize {
        if let Some(index) = self.buffers.iter().position(|buffer| buffer.is_on && buffer.task == task) {
            return index;
        }
        let index = if self.options.buffers == Buffers::PerThread {
            self.buffers.iter().position(|buffer| buffer.task == task).unwrap_or_else(|| {
                self.buffers.push(Buffer::new(self.options, Some(task.tid)));
                self.buffers.len() - 1
            })
        } else {
            1 - self.latest
        };
        self.latest = index;
        self.switch_out(index);
        self.now += KERNEL_TICKS;
        let leaving = Origin { task: IDLE, ..self.origin(index) }.switch(true, task);
        self.buffers[index].records.extend(leaving);
        self.now += 40;
        if self.started.insert((task.tid, index)) {
            let start = Origin { task, ..self.origin(index) }.itrace_start();
            self.buffers[index].records.extend(start);
        }
        // The kernel starts a task's events before it writes that the task came in.
        self.now += 40;
        self.buffers[index].turn_on(task, self.now);
        self.write(index, |origin| origin.switch(false, IDLE));
        index
    }

    fn switch_out(&mut self, index: usize) {
        if self.buffers[index].is_on {
            self.interrupt(index);
            self.write(index, |origin| origin.switch(true, IDLE));
            self.buffers[index].is_on = false;
            self.now += 40;
            let coming = Origin { task: IDLE, ..self.origin(index) }.switch(false, self.buffers[index].task);
            self.buffers[index].records.extend(coming);
        }
    }

    fn interrupt(&mut self, index: usize) {
        self.pass(index, 1);
        self.buffers[index].interrupt();
    }

    fn write(&mut self, index: usize, record: impl Fn(Origin) -> Vec<u8>) {
        self.pass(index, KERNEL_TICKS);
        let record = record(self.origin(index));
        self.buffers[index].records.extend(record);
    }

    fn pass(&mut self, index: usize, ticks: u64) {
        self.now += ticks;
        self.buffers[index].tracer.pass_time(self.now);
    }

    fn origin(&self, index: usize) -> Origin<'a> {
        Origin { options: self.options, task: self.buffers[index].task, cpu: index, tsc: Some(self.now) }
    }
}
