//! The perf events of a recording: one for each thread and CPU, and one ring for each CPU.

use super::request::{Request, SAMPLE_USER_STACK};
use super::ring::Ring;
use crate::perf::Layout;
use crate::profile::Metric;
use crate::sampler::os::perf::Attributes;
use crate::sampler::os::perf::attributes::{DISABLED, EXCLUDE_HYPERVISOR, EXCLUDE_KERNEL, TYPE_SOFTWARE};
use anyhow::{Context, Result, bail};
use nix::errno::Errno;
use std::fs::File;
use std::io::Read;
use std::os::fd::{AsRawFd, FromRawFd};

const INHERIT: u64 = 1 << 1;
const ENABLE_ON_EXEC: u64 = 1 << 12;
const WATERMARK: u64 = 1 << 14;
const USE_CLOCK: u64 = 1 << 25;
const BUILD_IDS: u64 = 1 << 34;
/// mmap, comm, task, sample_id_all, mmap2 and comm_exec.
const PROCESS_RECORDS: u64 = 1 << 8 | 1 << 9 | 1 << 13 | 1 << 18 | 1 << 23 | 1 << 24;
const DUMMY: u64 = 9;

const FLAG_FD_CLOEXEC: libc::c_ulong = 8;
const IOCTL_ENABLE: libc::Ioctl = 0x2400;
const IOCTL_DISABLE: libc::Ioctl = 0x2401;
const IOCTL_SET_OUTPUT: libc::Ioctl = 0x2405;

/// The size of a ring if the limits allow it, and how many samples a smaller one must hold.
const STEADY: (usize, usize) = (4 << 20, 16);
/// Counted events come in bursts.
const RAPID: (usize, usize) = (16 << 20, 128);
const LEAST_STEADY_PERIOD_NS: u64 = 500_000;
const MIN_RING_BYTES: usize = 32 << 10;
/// A record has at most 64 KB. The kernel copies no more than the stack holds, but reserves all of this.
const MAX_STACK_BYTES: usize = 60 << 10;
const MIN_STACK_BYTES: usize = 8 << 10;

pub struct Events {
    pub request: Request,
    pub rings: Vec<Ring>,
    /// Each CPU, with the idle event on this process that owns its ring. So no thread's exit ends a ring.
    pub owners: Vec<(i32, File)>,
    sampling: Vec<File>,
}

impl Events {
    /// Makes the rings, and settles what the kernel allows by trying it on this process.
    pub fn new(mut request: Request) -> Result<Self> {
        let cpus = online_cpus();
        request.attributes.flags |= INHERIT | PROCESS_RECORDS | BUILD_IDS;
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
        let (mut bytes, samples) = if is_steady { STEADY } else { RAPID };
        let (owners, rings) = loop {
            match cpus.iter().map(|&cpu| ring(cpu, bytes)).collect::<nix::Result<(Vec<_>, Vec<_>)>>() {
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

    /// It and its later descendants are sampled from `enable` on.
    pub fn follow_thread(&mut self, tid: u32) -> nix::Result<()> {
        self.add(tid, 0)
    }

    fn add(&mut self, tid: u32, flags: u64) -> nix::Result<()> {
        let attributes =
            Attributes { flags: self.request.attributes.flags | flags, ..self.request.attributes };
        for (cpu, owner) in &self.owners {
            let event = open(&attributes, tid, *cpu)?;
            control(&event, IOCTL_SET_OUTPUT, owner.as_raw_fd())?;
            self.sampling.push(event);
        }
        Ok(())
    }

    pub fn enable(&self) -> Result<()> {
        self.sampling
            .iter()
            .try_for_each(|event| control(event, IOCTL_ENABLE, 0))
            .context("cannot start sampling")
    }

    /// Returns how much the events have counted, whether or not it was sampled.
    pub fn close(&mut self) -> u64 {
        self.sampling.iter().for_each(|event| _ = control(event, IOCTL_DISABLE, 0));
        let count = |mut event: File| {
            let mut word = [0; 8];
            event.read_exact(&mut word).map_or(0, |()| u64::from_ne_bytes(word))
        };
        self.sampling.drain(..).map(count).sum()
    }
}

fn ring(cpu: i32, bytes: usize) -> nix::Result<((i32, File), Ring)> {
    let attributes = Attributes {
        kind: TYPE_SOFTWARE,
        config: DUMMY,
        flags: EXCLUDE_KERNEL | WATERMARK,
        wakeup_events: (bytes / 4) as u32,
        ..Attributes::default()
    };
    let owner = open(&attributes, 0, cpu)?;
    let ring =
        Ring::map(&owner, bytes).map_err(|error| Errno::from_raw(error.raw_os_error().unwrap_or(0)))?;
    Ok(((cpu, owner), ring))
}

/// Thread 0 is the caller.
fn open(attributes: &Attributes, tid: u32, cpu: i32) -> nix::Result<File> {
    let flags = attributes.flags | DISABLED | EXCLUDE_HYPERVISOR | USE_CLOCK;
    let mut attributes = Attributes { size: size_of::<Attributes>() as u32, flags, ..*attributes };
    // The word holds the size of the stack's copy, and then the clock.
    attributes.unused[0] |= (libc::CLOCK_MONOTONIC as u64) << 32;
    // SAFETY: the kernel reads `attributes`, and returns a new descriptor that nothing else owns.
    unsafe {
        let result =
            libc::syscall(libc::SYS_perf_event_open, &raw mut attributes, tid, cpu, -1, FLAG_FD_CLOEXEC);
        Ok(File::from_raw_fd(Errno::result(result)? as i32))
    }
}

fn control(event: &File, request: libc::Ioctl, argument: i32) -> nix::Result<()> {
    // SAFETY: these requests take a number, not a pointer.
    Errno::result(unsafe { libc::ioctl(event.as_raw_fd(), request, libc::c_long::from(argument)) }).map(drop)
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
