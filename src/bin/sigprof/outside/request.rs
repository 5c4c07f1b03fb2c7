//! From the options of `record` to what the kernel is asked for. Names, units and limits are the library's.

use crate::base::os::perf::Attributes;
use crate::base::os::perf::attributes::*;
use crate::event;
use crate::options::{Interval, Options, Space, split_events};
use crate::perf::attributes::DUMMY;
use crate::profile::Metric;
use crate::sampler::counting::Counting;
use crate::sampler::run::{Engine, Measure, Unit};
use crate::unwind::PERF_REGISTERS;
use anyhow::{Result, bail, ensure};
use std::path::Path;

/// Of `record`, for an event that is time.
pub const DEFAULT_FREQUENCY: u32 = 1000;

const FREQUENCY: u64 = 1 << 10;
const EXCLUDE_KERNEL_CALLERS: u64 = 1 << 21;
pub const USE_CLOCK: u64 = 1 << 25;

/// The instruction, the thread, the time, the CPU and the event's id.
const SAMPLE_BASICS: u64 = 1 << 0 | 1 << 1 | 1 << 2 | 1 << 7 | 1 << 16;
const SAMPLE_PERIOD: u64 = 1 << 8;
const SAMPLE_BRANCHES: u64 = 1 << 11;
pub const SAMPLE_USER_STACK: u64 = 1 << 13;
/// User, call stack, no flags and no cycles.
const BRANCH_CALL_STACKS: u64 = 1 << 0 | 1 << 11 | 1 << 14 | 1 << 15;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stacks {
    Unwound,
    FramePointers,
    LastBranches,
}

pub struct Request {
    pub name: String,
    pub metric: Metric,
    pub attributes: Attributes,
    /// Time in the kernel is wanted for the user stack that caused it, but only if that is allowed.
    pub may_exclude_kernel: bool,
}

impl Request {
    /// One for each event. `options` is the library's string.
    pub fn all(options: &[u8], stacks: Stacks) -> Result<Vec<Self>> {
        let options = Options { engine: Engine::Perf, ..Options::parse(options)? };
        let names: Vec<&str> = split_events(&options.event).collect();
        let suits = |name: &str| is_time(name) == matches!(options.interval, Some(Interval::Nanoseconds(_)));
        // A rate is for the events of its kind. If it suits none, they get it all the same and say what is wrong.
        let suits_any = options.interval.is_some() && names.iter().any(|name| suits(name));
        let mut requests = Vec::<Self>::new();
        for name in names {
            let default = is_time(name).then(|| Interval::of_frequency(DEFAULT_FREQUENCY.into()));
            let interval = if suits_any && !suits(name) { default } else { options.interval };
            let request = Self::new(Options { event: name.into(), interval, ..options.clone() }, stacks)?;
            let is_new = requests.iter().all(|other| other.metric != request.metric);
            ensure!(is_new, "'{}' is given twice; give each event once", request.name);
            requests.push(request);
        }
        Ok(requests)
    }

    fn new(options: Options, stacks: Stacks) -> Result<Self> {
        let needs_library = || {
            format!(
                "'{}' cannot be recorded from outside; give cpu, a counter, a tracepoint or mem:0xADDRESS. \
                 Wall time and symbols need the library in the program",
                options.event
            )
        };
        let (settings, mut name) = match event::settings(&options) {
            Err(error) if [libc::ENOENT, libc::ENOTUNIQ].contains(&error.errno()) => bail!(needs_library()),
            other => other?,
        };
        let mut source = settings.counting.attributes;
        // A symbol was looked up in this program, not in the target.
        let is_symbol = source.kind == TYPE_BREAKPOINT && !name.to_lowercase().starts_with("mem:0x");
        ensure!(settings.measure != Measure::Wall && !is_symbol, needs_library());

        let (mut is_clock, mut sample_type) = (settings.unit == Unit::Nanoseconds, SAMPLE_BASICS);
        let may_exclude_kernel = settings.measure == Measure::Cpu && stacks != Stacks::LastBranches;
        if stacks == Stacks::LastBranches {
            check_last_branches()?;
            ensure!(options.space == Space::User, "--lbr has no kernel stacks; leave out --space");
        }
        if may_exclude_kernel {
            let period = settings.period_ns;
            source = Attributes { kind: TYPE_SOFTWARE, config: TASK_CLOCK, period, ..Attributes::default() };
        } else if settings.measure == Measure::Cpu {
            // Only a hardware counter's interrupt saves the branches.
            let (cycles, _) =
                event::settings(&Options { event: "cycles".into(), interval: None, ..options.clone() })?;
            (source, name, is_clock) = (cycles.counting.attributes, "cycles".into(), false);
            (source.period, source.flags) =
                ((1_000_000_000 / settings.period_ns).max(1), source.flags | FREQUENCY);
            sample_type |= SAMPLE_PERIOD;
        }

        let mut attributes = Attributes { sample_type, user_registers: 0, ..source };
        attributes.flags |= USE_CLOCK;
        attributes.flags &= !(TRAP | EXCLUDE_USER_CALLERS);
        attributes.sample_type |= if options.space == Space::User { 0 } else { SAMPLE_CALLERS };
        attributes.flags |= if options.space == Space::User { EXCLUDE_KERNEL_CALLERS } else { 0 };
        match stacks {
            _ if options.space == Space::Kernel => attributes.flags |= EXCLUDE_USER_CALLERS,
            Stacks::Unwound => {
                attributes.flags |= EXCLUDE_USER_CALLERS;
                attributes.sample_type |= SAMPLE_USER_REGISTERS | SAMPLE_USER_STACK;
                attributes.user_registers = PERF_REGISTERS.iter().map(|number| 1 << number).sum();
            }
            Stacks::FramePointers => attributes.sample_type |= SAMPLE_CALLERS,
            Stacks::LastBranches => {
                attributes.sample_type |= SAMPLE_BRANCHES;
                attributes.branch_sample_type = BRANCH_CALL_STACKS;
            }
        }
        let metric = if is_clock { Metric::cpu() } else { Metric::new(&name, "count") };
        Ok(Self { name, metric, attributes, may_exclude_kernel })
    }

    /// No samples, only what processes do, and with the time of perf's own clock. `name` is for refusals.
    pub fn without_samples(name: &str) -> Self {
        let attributes = Attributes {
            kind: TYPE_SOFTWARE,
            config: DUMMY,
            sample_type: SAMPLE_BASICS,
            flags: EXCLUDE_KERNEL,
            ..Attributes::default()
        };
        Self { name: name.into(), metric: Metric::cpu(), attributes, may_exclude_kernel: false }
    }

    /// The value of a sample, or 0 if it varies.
    pub fn period(&self) -> u64 {
        if self.attributes.has_flag(FREQUENCY) { 0 } else { self.attributes.period }
    }

    /// `errno` is the kernel's answer to opening the event.
    pub fn refusal(&self, errno: i32) -> anyhow::Error {
        match errno {
            libc::EMFILE => anyhow::anyhow!(
                "there are too few descriptors for one event on each thread and CPU; raise `ulimit -Hn`"
            ),
            libc::EOPNOTSUPP | libc::EINVAL if self.attributes.branch_sample_type != 0 => anyhow::anyhow!(
                "this CPU's last-branch records cannot give call stacks for '{}'; leave out --lbr",
                self.name
            ),
            _ => event::explain(
                errno,
                &Counting { attributes: self.attributes, ..Counting::default() },
                &self.name,
            )
            .into(),
        }
    }
}

/// Whether the event is sampled at a frequency, and not counted.
pub fn is_time(event: &str) -> bool {
    ["cpu", "wall"].iter().any(|time| event.eq_ignore_ascii_case(time))
}

fn check_last_branches() -> Result<()> {
    let has_records = |device: &&str| {
        Path::new("/sys/bus/event_source/devices").join(device).join("caps/branches").exists()
    };
    ensure!(
        ["cpu", "cpu_core"].iter().any(has_records),
        "this machine has no last-branch records (LBR), as in most virtual machines; leave out --lbr"
    );
    Ok(())
}
