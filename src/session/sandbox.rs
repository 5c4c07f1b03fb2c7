//! Finds out what a seccomp filter allows, by having a throwaway child try it.
//!
//! A filter may kill for `clone` too. So a child is made only where one is known to have been made under the same filters.

use crate::base::arch;
use crate::base::os::file::{self, File, Identity};
use crate::base::os::perf::PerfEvent;
use crate::base::os::seccomp::{self, Facility, Verdict};
use crate::base::os::{Result, call_dispatch, clock, process, signal, throwaway};
use crate::base::text::{Text, parse_number};
use crate::sampler::signals;
use crate::sampler::sources::start_signalling;
use std::sync::atomic::AtomicU8;

/// Copying the page tables of a larger process would hold it up.
const MOST_RESIDENT_KB: u64 = 1 << 20;
/// In a child's exit status, beside the `Facility` bits.
const HAS_FORKED: u8 = 4;
const FILTERS: &[u8] = b"Seccomp_filters:";
/// The kernel's `PF_FORKNOEXEC`.
const HAS_NOT_EXECUTED: u64 = 0x40;
const MOST_ANCESTORS: usize = 16;

/// How many filters the calling thread has. None if it must not make a child.
fn situation() -> Option<u64> {
    let [filters, tracer, resident_kb] = seccomp::own_status([FILTERS, b"TracerPid:", b"VmRSS:"]).ok()?;
    // After `unshare`, the first child would be the new namespace's init, and end it.
    let [own, childrens] = [c"/proc/thread-self/ns/pid", c"/proc/thread-self/ns/pid_for_children"]
        .map(|path| file::path_status(path).ok().map(|status| Identity::of(&status)));
    // A tracer would hear of the child, and a sandbox that traces kills for one that hides from it.
    (resident_kb <= MOST_RESIDENT_KB && tracer == 0 && own.is_some() && own == childrens).then_some(filters)
}

fn open_in_proc(pid: u64, name: &[u8]) -> Option<File> {
    File::open(Text::<32>::new().push(b"/proc/").decimal(pid).push(name).as_c_str()?, libc::O_RDONLY).ok()
}

/// Whether two other programs in a row have started ours from under as many filters.
///
/// One proves nothing, and nor do its copies: a supervisor and its worker often each install a filter after
/// the fork. The runtime of a container is outside it, and the filter that it sets lets any program fork.
fn are_inherited(filters: u64, is_in_container: impl FnOnce() -> bool) -> Option<bool> {
    let (mut pid, mut programs, mut text) = (process::pid() as u64, 0, [0; 256]);
    for _ in 0..MOST_ANCESTORS {
        let [own, parent] =
            process::numbers_in::<10, 2>(&open_in_proc(pid, b"/status")?, [FILTERS, b"PPid:"])?;
        let length = open_in_proc(pid, b"/stat")?.read_at(&mut text, 0).ok()?;
        programs +=
            u32::from(parse_number::<10>(process::stat_field(&text[..length], 9)?)? & HAS_NOT_EXECUTED == 0);
        match parent {
            _ if own != filters => break,
            _ if programs == 3 => return Some(true),
            0 => return Some(programs != 0 && filters == 1 && is_in_container()),
            _ => pid = parent,
        }
    }
    Some(false)
}

/// `fork_is_safe_under` is a number of filters, from an earlier program of this process or an ancestor. 0 means never.
pub fn examine(fork_is_safe_under: Option<u64>, is_in_container: impl FnOnce() -> bool) {
    if process::is_sandboxed()
        && let Some(filters) = situation()
        && filters > seccomp::verdict().filters
        && fork_is_safe_under != Some(0)
        && (fork_is_safe_under == Some(filters) || are_inherited(filters, is_in_container) == Some(true))
    {
        seccomp::set_verdict(Verdict { filters, allowed: try_facilities() & !HAS_FORKED });
    }
}

/// For a filter that the caller is about to install. None if it cannot be tried: other threads might install others.
/// If no child can be made under it, the verdict is for 0 filters.
///
/// # Safety
/// `program` is as `prctl` takes it.
pub unsafe fn examine_new(program: usize) -> Option<Verdict> {
    let tried = seccomp::verdict().filters;
    (process::is_sandboxed() == (tried != 0) && process::is_alone()).then_some(())?;
    let filters = situation().filter(|&filters| filters == tried)?;
    let install = [libc::PR_SET_SECCOMP as usize, libc::SECCOMP_MODE_FILTER as usize, program, 0, 0, 0];
    let found = in_child(|| {
        // SAFETY: the caller's promise.
        let is_installed = unsafe { arch::raw_syscall(libc::SYS_prctl, install) } == 0;
        if is_installed && situation().is_some() { try_facilities() } else { 0 }
    });
    let found = found.filter(|found| found & HAS_FORKED != 0);
    Some(
        found.map_or(Verdict::default(), |found| Verdict {
            filters: filters + 1,
            allowed: found & !HAS_FORKED,
        }),
    )
}

fn in_child(work: impl FnOnce() -> u8) -> Option<u8> {
    // SAFETY: all that these children do is safe in a signal handler, and so after a fork.
    signal::with_all_blocked(|_| unsafe { throwaway::run(work) })
}

fn try_facilities() -> u8 {
    let bit = |facility: Facility, outcome: Result<()>| if outcome.is_ok() { facility as u8 } else { 0 };
    let (perf, dispatch) =
        (|| bit(Facility::PerfEvents, try_perf()), || bit(Facility::CallDispatch, try_dispatch()));
    // If one of them kills, the other may still work.
    let found = in_child(|| perf() | dispatch()).or_else(|| in_child(dispatch)).or_else(|| in_child(perf));
    found.or_else(|| in_child(|| 0)).map_or(0, |found| found | HAS_FORKED)
}

fn try_perf() -> Result<()> {
    let event = PerfEvent::user_clock(clock::NANOS_PER_SECOND)?;
    start_signalling(event, process::tid(), signals::primary(), 0).map(|ring| ring.end())
}

fn try_dispatch() -> Result<()> {
    static SELECTOR: AtomicU8 = AtomicU8::new(call_dispatch::ALLOW);
    call_dispatch::enable(&SELECTOR)
}
