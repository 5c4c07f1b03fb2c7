//! Whether sampling goes on inside the host's own signal handlers.
//!
//! Many handlers block every signal, which would charge their time to the code they interrupted, so
//! the sampling signals are taken out of their masks. But on a small alternate stack our signal's
//! frame might not fit below theirs, so there the signals are put in. The host sees its own masks.

use crate::sampler::arch::SIGNAL_FRAME_BYTES;
use crate::sampler::os::signal::{self, Action, LAST_SIGNAL, bit};
use crate::sampler::run::RUN;
use crate::sampler::signals::{self, SPARE, actions};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};

const ROOMY_STACK_BYTES: usize = 4 * SIGNAL_FRAME_BYTES;

/// The bits that were flipped in the mask of this handler. Whoever sets a signal's action writes it.
struct Change {
    handler: AtomicUsize,
    flipped: AtomicU64,
}

static CHANGES: [Change; LAST_SIGNAL as usize + 1] =
    [const { Change { handler: AtomicUsize::new(0), flipped: AtomicU64::new(0) } }; LAST_SIGNAL as usize + 1];
static HAS_SMALL_STACK: AtomicBool = AtomicBool::new(false);

/// The bits to flip in the mask of an action that the host is setting.
pub fn flips_for(action: &Action) -> u64 {
    if !RUN.is_running() || !action.has_handler() {
        0
    } else if HAS_SMALL_STACK.load(Relaxed) && action.has_flag(libc::SA_ONSTACK) {
        // A handler with SA_NODEFER may mean to jump out and leave the mask as it is.
        if action.has_flag(libc::SA_NODEFER) { 0 } else { !action.mask & signals::sampling_mask() }
    } else {
        // If the host handles a sampling signal too, its mask may be keeping the two handlers apart.
        let unused =
            [signals::primary(), SPARE].into_iter().filter(|&signal| !actions::hosts(signal).has_handler());
        action.mask & unused.map(bit).sum::<u64>()
    }
}

/// The bits that were flipped in the mask of this action, which the kernel has for `signal`.
pub fn flipped_in(signal: i32, handler: usize) -> u64 {
    let change = CHANGES.get(signal as usize).filter(|change| change.handler.load(Relaxed) == handler);
    change.map_or(0, |change| change.flipped.load(Relaxed))
}

pub fn note(signal: i32, handler: usize, flipped: u64) {
    let is_news = |change: &&Change| flipped != 0 || change.flipped.load(Relaxed) != 0;
    if let Some(change) = CHANGES.get(signal as usize).filter(is_news).filter(|_| RUN.is_own_process()) {
        change.handler.store(handler, Relaxed);
        change.flipped.store(flipped, Relaxed);
    }
}

/// Call it when the calling thread's alternate stack may have changed.
pub fn note_alternate_stack() {
    if is_newly_small(&signal::alternate_stack()) {
        fit_all();
    }
}

fn is_newly_small(stack: &libc::stack_t) -> bool {
    (1..ROOMY_STACK_BYTES).contains(&stack.ss_size) && !HAS_SMALL_STACK.swap(true, Relaxed)
}

/// Goes over the actions that are set already.
pub fn fit_all() {
    is_newly_small(&signal::alternate_stack());
    for signal in 1..=LAST_SIGNAL {
        let real = Action::of(signal);
        let hosts = Action { mask: real.mask ^ flipped_in(signal, real.handler), ..real };
        let flips = flips_for(&hosts);
        let is_glibcs = (32..libc::SIGRTMIN()).contains(&signal);
        if hosts.mask ^ flips == real.mask || actions::is_claimed(signal) || is_glibcs {
            continue;
        }
        // SAFETY: both handlers are ones that the host installed.
        match unsafe { Action { mask: hosts.mask ^ flips, ..real }.install(signal) } {
            // SAFETY: as above. Another thread set this action a moment ago.
            Ok(replaced) if replaced != real => _ = unsafe { replaced.install(signal) },
            _ => note(signal, real.handler, flips),
        }
    }
}
