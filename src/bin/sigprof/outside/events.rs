//! The perf events of a recording: one for each thread and CPU, and one ring for each CPU.

use super::descriptor::Event;
use super::procfs;
use super::request::{Request, SAMPLE_USER_STACK, USE_CLOCK};
use super::ring::Ring;
use crate::base::os::perf::Attributes;
use crate::base::os::perf::attributes::{EXCLUDE_KERNEL, TYPE_SOFTWARE};
use crate::perf::Layout;
use crate::perf::attributes::{BUILD_IDS, DUMMY, PROCESS_RECORDS, SAMPLE_ID_ALL};
use crate::profile::Metric;
use anyhow::{Context, Result, bail, ensure};
use foldhash::HashSet;
use nix::errno::Errno;
use std::os::fd::{AsRawFd, RawFd};
use std::time::Duration;

const INHERIT: u64 = 1 << 1;
pub const ENABLE_ON_EXEC: u64 = 1 << 12;
const WATERMARK: u64 = 1 << 14;

/// A process that never stops making threads has by then passed our events on to them.
const MAX_SEARCHES_FOR_THREADS: usize = 8;

/// The size of a ring if the limits allow it, and how many samples a smaller one must hold.
const STEADY: (usize, usize) = (4 << 20, 16);
/// Counted events come in bursts.
const RAPID: (usize, usize) = (16 << 20, 128);
/// Without samples.
const QUIET: (usize, usize) = (128 << 10, 1);
const LEAST_STEADY_PERIOD_NS: u64 = 500_000;
const MIN_RING_BYTES: usize = 32 << 10;
/// A record has at most 64 KB. The kernel copies no more than the stack holds, but reserves all of this.
const MAX_STACK_BYTES: usize = 60 << 10;
const MIN_STACK_BYTES: usize = 8 << 10;

pub struct Events {
    pub request: Request,
    pub rings: Vec<Ring>,
    /// Each CPU, with the idle event on this process that owns its ring. So no thread's exit ends a ring.
    owners: Vec<(i32, Event)>,
    sampling: Vec<Event>,
}

impl Events {
    /// Makes the rings, and settles what the kernel allows by trying it on this process.
    pub fn new(mut request: Request) -> Result<Self> {
        let cpus = online_cpus();
        request.attributes.flags |= INHERIT | SAMPLE_ID_ALL | PROCESS_RECORDS | BUILD_IDS;
        while let Err(errno) = open(&request.attributes, 0, cpus[0]) {
            let attributes = &mut request.attributes;
            match errno {
                Errno::EACCES | Errno::EPERM
                    if request.may_exclude_kernel && !attributes.has_flag(EXCLUDE_KERNEL) =>
                {
                    attributes.flags |= EXCLUDE_KERNEL
                }
                // Before Linux 5.12.
                Errno::EINVAL if attributes.has_flag(BUILD_IDS) => attributes.flags &= !BUILD_IDS,
                _ => return Err(request.refusal(errno as i32)),
            }
        }
        // What is left of the limit depends on the user's other recordings, so only trying can tell.
        let is_steady = request.metric == Metric::cpu() && request.period() >= LEAST_STEADY_PERIOD_NS;
        let (mut bytes, samples) = match request.attributes.period {
            0 => QUIET,
            _ if is_steady => STEADY,
            _ => RAPID,
        };
        let (owners, rings) = loop {
            match cpus
                .iter()
                .map(|&cpu| ring(&request.attributes, cpu, bytes))
                .collect::<nix::Result<(Vec<_>, Vec<_>)>>()
            {
                Ok(both) => break both,
                Err(Errno::EPERM | Errno::ENOMEM) if bytes > MIN_RING_BYTES => bytes /= 2,
                Err(Errno::EPERM | Errno::ENOMEM) => bail!(
                    "there is too little locked memory for perf's rings; raise `ulimit -l` or kernel.perf_event_mlock_kb"
                ),
                Err(errno) => return Err(request.refusal(errno as i32)),
            }
        };
        if request.attributes.sample_type & SAMPLE_USER_STACK != 0 {
            request.attributes.unused[0] = (bytes / samples).clamp(MIN_STACK_BYTES, MAX_STACK_BYTES) as u64;
        }
        Ok(Self { request, rings, owners, sampling: Vec::new() })
    }

    pub fn layout(&self) -> Layout {
        Layout::of_attributes(self.request.attributes.to_words().map(u64::to_le_bytes).as_flattened())
    }

    /// The events stay off in this process. A child inherits them, and they start at its `exec`.
    pub fn follow_children(&mut self) -> Result<()> {
        self.add(0, ENABLE_ON_EXEC).map_err(|errno| self.request.refusal(errno as i32))
    }

    /// Its threads and their later descendants are sampled from `enable` on.
    pub fn follow_process(&mut self, pid: u32) -> Result<()> {
        let (mut seen, mut has_any) = (HashSet::default(), false);
        // A thread that is born to one that we have not reached yet inherits nothing, so look again.
        for _ in 0..MAX_SEARCHES_FOR_THREADS {
            let known = seen.len();
            for tid in procfs::threads(pid).into_iter().filter(|&tid| seen.insert(tid)) {
                match self.add(tid, 0) {
                    Ok(()) => has_any = true,
                    Err(Errno::ESRCH) => {}
                    // The same event has been opened on this process, so it is not perf_event_paranoid.
                    Err(Errno::EACCES | Errno::EPERM) => bail!(
                        "there is no permission to profile process {pid}, which is another user's or is not dumpable; \
                         run as its user, as root, or with CAP_PERFMON and CAP_SYS_PTRACE"
                    ),
                    Err(errno) => return Err(self.request.refusal(errno as i32)),
                }
            }
            if seen.len() == known {
                break;
            }
        }
        ensure!(has_any, "process {pid} has ended");
        Ok(())
    }

    fn add(&mut self, tid: u32, flags: u64) -> nix::Result<()> {
        let attributes =
            Attributes { flags: self.request.attributes.flags | flags, ..self.request.attributes };
        for (cpu, owner) in &self.owners {
            let event = open(&attributes, tid, *cpu)?;
            event.write_to_ring_of(owner)?;
            self.sampling.push(event);
        }
        Ok(())
    }

    pub fn enable(&self) -> Result<()> {
        self.sampling.iter().try_for_each(Event::enable).context("cannot start sampling")
    }

    /// Until a ring wants to be read, or one of `others` is readable. Returns which of those are.
    pub fn wait(&self, others: &[RawFd], longest: Duration) -> Vec<bool> {
        let owners = self.owners.iter().map(|(_, owner)| owner.as_raw_fd());
        let entry = |fd| libc::pollfd { fd, events: libc::POLLIN, revents: 0 };
        let mut entries: Vec<_> = others.iter().copied().chain(owners).map(entry).collect();
        let timeout_ms = longest.as_micros().div_ceil(1000) as i32;
        // SAFETY: the kernel writes within `entries`.
        unsafe { libc::poll(entries.as_mut_ptr(), entries.len() as libc::nfds_t, timeout_ms) };
        entries[..others.len()].iter().map(|entry| entry.revents != 0).collect()
    }

    /// Returns how much the events have counted, whether or not it was sampled.
    pub fn close(&mut self) -> u64 {
        self.sampling.iter().for_each(Event::disable);
        self.sampling.drain(..).map(|event| event.count()).sum()
    }
}

/// `source` is what will write to it. If that takes no samples, each record is news and wakes us.
fn ring(source: &Attributes, cpu: i32, bytes: usize) -> nix::Result<((i32, Event), Ring)> {
    let attributes = Attributes {
        kind: TYPE_SOFTWARE,
        config: DUMMY,
        flags: EXCLUDE_KERNEL | WATERMARK | source.flags & USE_CLOCK,
        wakeup_events: if source.period == 0 { 1 } else { (bytes / 4) as u32 },
        ..Attributes::default()
    };
    let owner = open(&attributes, 0, cpu)?;
    let ring = Ring::map(&owner, bytes)?;
    Ok(((cpu, owner), ring))
}

fn open(attributes: &Attributes, tid: u32, cpu: i32) -> nix::Result<Event> {
    let mut attributes = *attributes;
    // The word holds the size of the stack's copy, and then the clock for `USE_CLOCK`.
    attributes.unused[0] |= (libc::CLOCK_MONOTONIC as u64) << 32;
    Event::open(&attributes, tid, cpu, None)
}

/// All of them, since the target may run where we may not. It is never empty.
fn online_cpus() -> Vec<i32> {
    let text = std::fs::read_to_string("/sys/devices/system/cpu/online").unwrap_or_default();
    let range = |item: &str| {
        let (first, last) = item.split_once('-').unwrap_or((item, item));
        Some(first.parse::<i32>().ok()?..=last.parse().ok()?)
    };
    let listed: Vec<i32> = text.trim().split(',').filter_map(range).flatten().collect();
    // SAFETY: no memory is involved.
    let count = || unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) }.max(1) as i32;
    if listed.is_empty() { (0..count()).collect() } else { listed }
}
