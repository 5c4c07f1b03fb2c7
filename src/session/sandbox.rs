//! Finds out what a seccomp filter allows, by having a throwaway child try it.
//!
//! A filter may kill for `clone` too. So a child is made only where one is known to have been made under the same filters.

use crate::base::arch;
use crate::base::os::file::{self, File, Identity};
use crate::base::os::perf::PerfEvent;
use crate::base::os::seccomp::{self, Facility, Verdict};
use crate::base::os::{Result, call_dispatch, clock, process, signal, throwaway};
use crate::base::text::Text;
use crate::sampler::signals;
use crate::sampler::sources::start_signalling;
use std::sync::atomic::AtomicU8;

/// Copying the page tables of a larger process would hold it up.
const MOST_RESIDENT_KB: u64 = 1 << 20;
/// In a child's exit status, beside the `Facility` bits.
const HAS_FORKED: u8 = 4;

/// How many filters the calling thread has, and its parent's id. None if it must not make a child.
fn situation() -> Option<(u64, u64)> {
    let [filters, parent, resident_kb] =
        seccomp::own_status([b"Seccomp_filters:", b"PPid:", b"VmRSS:"]).ok()?;
    // After `unshare`, the first child would be the new namespace's init, and end it.
    let [own, childrens] = [c"/proc/thread-self/ns/pid", c"/proc/thread-self/ns/pid_for_children"]
        .map(|path| file::path_status(path).ok().map(|status| Identity::of(&status)));
    (resident_kb <= MOST_RESIDENT_KB && own.is_some() && own == childrens).then_some((filters, parent))
}

fn filters_of(pid: u64) -> Option<u64> {
    let mut path = Text::<32>::new();
    let status =
        File::open(path.push(b"/proc/").decimal(pid).push(b"/status").as_c_str()?, libc::O_RDONLY).ok()?;
    seccomp::numbers_in(&status, [b"Seccomp_filters:"]).ok().map(|[filters]| filters)
}

/// `fork_is_safe_under` is a number of filters, from an earlier program of this process or an ancestor. 0 means never.
/// The runtime of a container is outside it, and the filter that it sets lets any program fork.
pub fn examine(fork_is_safe_under: Option<u64>, is_in_container: impl FnOnce() -> bool) {
    if process::is_sandboxed()
        && let Some((filters, parent)) = situation()
        && filters > seccomp::verdict().filters
        && fork_is_safe_under != Some(0)
        && (fork_is_safe_under == Some(filters)
            || filters_of(parent) == Some(filters)
            || parent == 0 && filters == 1 && is_in_container())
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
    let (filters, _) = situation().filter(|&(filters, _)| filters == tried)?;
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
