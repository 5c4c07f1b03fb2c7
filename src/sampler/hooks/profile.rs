//! The hooks' side of the program's profile: whether it takes their samples, and when they have it saved.

use crate::base::glibc::clock;
use crate::sampler::recorder::{Pace, Recorder};
use crate::sampler::totals::{Total, Totals};
use crate::sampler::{depot, events, lease};
use core::sync::atomic::AtomicPtr;
use core::sync::atomic::Ordering::SeqCst;

/// A heap that has changed by this part of its size is saved at once: it may be about to meet the OOM killer.
const URGENT_PART: u64 = 32;
/// That takes this many intervals at least, so that chance does not do it, and this many bytes.
const URGENT_INTERVALS: u64 = 8;
const URGENT_BYTES: u64 = 256 << 10;
/// About what a save takes. Urgent ones get 0.5% of the time, and may run four seconds ahead of that.
const SAVE_NS: u64 = 100_000;
const SAVE_NS_PER_STACK: u64 = 30;
const PAUSE_PER_SAVE: u64 = 200;
const MOST_ADVANCE_NS: u64 = 4_000_000_000;
/// The thread that writes may still be waiting for a CPU, and finding that out takes longer than a sample.
const RETRY_NS: u64 = 1_000_000;

/// Null if it has no hooks. The holder of the session's lock sets it. Anyone may touch the rest.
static RECORDER: AtomicPtr<Recorder> = AtomicPtr::new(core::ptr::null_mut());
static SCHEDULE: Totals = Totals::new();
static SAVED_BYTES: Total = Total::new();
/// On the monotonic clock: when the urgent saves so far are paid for.
static PAID_AT_NS: Total = Total::new();
static RETRY_AT_NS: Total = Total::new();

pub fn set(recorder: Option<&'static Recorder>) {
    SCHEDULE.reset();
    [&SAVED_BYTES, &PAID_AT_NS, &RETRY_AT_NS].iter().for_each(|total| total.set(0));
    RECORDER.store(recorder.map_or(core::ptr::null_mut(), |it| core::ptr::from_ref(it).cast_mut()), SeqCst);
}

pub fn exists() -> bool {
    !RECORDER.load(SeqCst).is_null()
}

/// None once its lease is over.
fn recorder() -> Option<&'static Recorder> {
    // SAFETY: recorders are never freed.
    unsafe { RECORDER.load(SeqCst).as_ref() }.filter(|_| !lease::has_ended_for(events::at(0)))
}

pub(super) fn is_recording() -> bool {
    recorder().is_some_and(Recorder::is_recording)
}

pub(super) fn is_paused() -> bool {
    recorder().is_none_or(Recorder::is_paused)
}

fn is_urgent(now_ns: u64) -> bool {
    let (live, saved) = (depot::live_bytes(), SAVED_BYTES.get());
    let least = (URGENT_INTERVALS * super::INTERVAL.load(SeqCst)).max(URGENT_BYTES).max(saved / URGENT_PART);
    live.abs_diff(saved) >= least && now_ns + MOST_ADVANCE_NS >= PAID_AT_NS.get()
}

/// A program that waits much has few CPU samples to do the saving.
pub(super) fn is_save_due(now_ns: u64) -> bool {
    now_ns >= RETRY_AT_NS.get()
        && recorder().is_some_and(Recorder::has_file_to_write)
        && (now_ns >= SCHEDULE.save_at_ns.get() || is_urgent(now_ns))
}

/// Call it with all signals blocked.
pub(super) fn save_if_due() {
    let (now_ns, live) = (clock::now_ns(), depot::live_bytes());
    let Some(recorder) = recorder().filter(|_| is_save_due(now_ns) && !lease::check()) else { return };
    if recorder.save_if_due(Pace::Clock(&SCHEDULE), || lease::deadline_for(events::at(0)).is_some()) {
        SAVED_BYTES.set(live);
    } else if is_urgent(now_ns) && recorder.save(false) {
        SAVED_BYTES.set(live);
        PAID_AT_NS.set(
            PAID_AT_NS.get().max(now_ns)
                + PAUSE_PER_SAVE * (SAVE_NS + SAVE_NS_PER_STACK * depot::count() as u64),
        );
    } else {
        RETRY_AT_NS.set(now_ns + RETRY_NS);
    }
}
