//! Wall time of virtual threads that have no carrier. The kernel knows nothing of them, so a Java thread of ours samples them.
//!
//! There may be millions. A round looks at a share of them that begins at a random one, and scales their weights.

use super::containers::Containers;
use super::interface::{Jni, Jvmti};
use super::{Machine, method_names, shielded, virtual_threads};
use crate::base::os::clock::Clock;
use crate::base::os::{process, signal};
use crate::sampler::events::{self, ActiveEvent, Audience};
use crate::sampler::names::{self, LabelSet};
use crate::sampler::output::{State, TAG_WORDS, ThreadTag, with_tag};
use crate::sampler::recorder::Sample;
use crate::sampler::sources::random_up_to;
use crate::sampler::unwind::marker;
use crate::sampler::{lease, scratch};
use crate::session::thread_life;
use std::sync::Once;

const THREAD_NAME: &[u8] = b"unmounted virtual threads";
const THREADS_PER_ROUND: usize = 256;
/// It rests this many times as long as it worked.
const REST_PER_WORK: u64 = 10;
const IDLE_REST_NS: u64 = 100_000_000;

/// For the agent's thread, whose own work should not wait for a round.
pub fn start_if_needed(machine: &Machine, jni: Jni) {
    static STARTED: Once = Once::new();
    if virtual_threads::are_in_use() && events::wall().is_some() {
        STARTED.call_once(|| _ = jni.with_frame(|| machine.jvmti.start_thread(jni, run)));
    }
}

extern "C" fn run(_: Jvmti, jni: Jni) {
    shielded(|machine| {
        signal::with_all_blocked(|_| thread_life::become_service());
        jni.with_frame(|| Containers::new(jni).map(|containers| go_round(machine, jni, &containers)));
    });
}

fn go_round(machine: &Machine, jni: Jni, containers: &Containers) {
    let mut threads = containers.visit_some(usize::MAX, 1, |_| {});
    let (mut credited_ns, mut work_ns) = (Clock::MONOTONIC.now_ns(), 0);
    loop {
        // At random, so that it does not keep step with the program's timers.
        let rest_ns = |event: &ActiveEvent| {
            (event.period_ns() / 2).max(work_ns * REST_PER_WORK) + random_up_to(event.period_ns())
        };
        process::sleep(events::wall().map_or(IDLE_REST_NS, rest_ns));
        let Some((event, epoch)) = events::wall().and_then(|event| Some((event, event.epoch()?))) else {
            continue;
        };
        credited_ns = credited_ns.max(event.started_ns());
        let periods = Clock::MONOTONIC.now_ns().saturating_sub(credited_ns) / event.period_ns();
        credited_ns += periods * event.period_ns();
        if periods == 0 || !event.recorders().any(|recorder| recorder.is_recording()) {
            continue;
        }
        let (stride, began_ns) = (threads.div_ceil(THREADS_PER_ROUND).max(1), Clock::THREAD.now_ns());
        threads = containers.visit_some(random_up_to(stride as u64) as usize - 1, stride, |thread| {
            let frames = containers
                .is_unmounted(thread)
                .then(|| method_names::frames_of(machine, jni, thread, event.depth() + 1));
            if let Some(frames) =
                frames.filter(|frames| !frames.is_empty() && containers.is_unmounted(thread))
            {
                record(event, epoch, frames, periods * stride as u64);
            }
        });
        work_ns = Clock::THREAD.now_ns() - began_ns;
    }
}

fn record(event: &ActiveEvent, epoch: u32, mut trace: Vec<u64>, periods: u64) {
    let (depth, column) = (trace.len(), event.column());
    let is_cut = depth > event.depth();
    if is_cut {
        trace[depth - 1] = marker::cut_stack();
    }
    trace.extend([0; TAG_WORDS]);
    let tag = ThreadTag { tid: 0, column, state: Some(State::Waiting), labels: LabelSet::NONE };
    let name = [0, names::of_function(THREAD_NAME).map_or(0, |name| name.frame())];
    let Some(trace) = with_tag(&mut trace, depth, tag, name) else { return };
    signal::with_all_blocked(|_| {
        // Stopping ends the event and then takes each scratch, so nothing is added behind its back.
        let guard = scratch::take_any(&mut 0);
        if guard.is_some() && event.epoch() == Some(epoch) && !lease::has_ended_for(event) {
            event.publish(
                &Sample { trace, column, weight: event.weight_of(periods), is_cut, has_guesses: false },
                Audience::All,
                0,
            );
        }
    });
}
