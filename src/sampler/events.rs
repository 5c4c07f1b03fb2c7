//! The handler's work for counted events: from a thread's ring to the table.

use super::counting::{Counting, lent};
use super::lane::{self, Sample};
use super::run::{RUN, Weight};
use super::signals::Origin;
use super::threads::{Current, discovery};
use super::totals::TOTALS;
use super::{expiry, saving};
use crate::base::arch::Context;
use crate::base::os::perf::{Record, Ring};
use crate::base::os::signal::Info;

/// Returns false if the signal came from our own events alone.
#[inline(never)]
pub fn on_signal(current: &mut Current, origin: Origin, info: &Info, context: &mut Context) -> bool {
    let (counting, is_new) = (Counting::current(), !current.thread.is_in_run());
    let loan = is_new.then(|| lent::take(current.thread.tid())).flatten();
    if is_new || matches!(origin, Origin::Invitation | Origin::Watchdog) {
        current.refresh(&mut context.mask);
    }
    match origin {
        Origin::Watchdog => _ = discovery::on_watchdog(),
        Origin::Tick => {
            discovery::on_tick(info.expiries() * RUN.period_ns());
            current.retry_event();
            current.leave_primary_if_handled(&mut context.mask);
        }
        _ => {}
    }
    if let Some(ours) = current.replace_alternate_stack(&context.stack, is_new) {
        context.stack = ours;
    }
    let (mut has_news, mut has_fired, mut is_overdue) = (origin == Origin::Tick, false, false);
    if let Some(ring) = loan {
        has_news |= count(current, &ring, &counting, context, |_| true);
        ring.end();
    }
    current.with_ring(|current, ring| {
        let was_full = ring.is_nearly_full();
        has_fired = ring.has_records();
        has_news |= count(current, ring, &counting, context, Current::completes_period);
        // The kernel tells of a loss only with the next event, which may never come.
        TOTALS.missed.add((was_full && current.thread.wants_events()).into());
        is_overdue = has_news && RUN.is_overdue();
        if has_news && !is_overdue {
            saving::save_if_time();
        }
        // Our own events have raised a signal. If dropping it raises another, that one finds no work,
        // makes no system call, and so is the last.
        if ring.has_records() || !counting.uses_traps() {
            current.skip_pending_sample();
            ring.drain(&counting.attributes, |record| {
                if was_full && let Record::Lost(samples) = record {
                    add_rest_of_loss(current, samples);
                }
            });
        }
    });
    if is_overdue || origin != Origin::Perf && !current.thread.sources.has_perf() && RUN.is_overdue() {
        expiry::on_signal(current, &mut context.mask);
    } else if has_fired {
        current.end_first_count();
    }
    has_news
}

fn add_rest_of_loss(current: &Current, samples: u64) {
    if current.thread.wants_events() {
        TOTALS.missed.add(samples.saturating_sub(1));
    }
}

/// Returns whether any event was the host's.
fn count(
    current: &mut Current,
    ring: &Ring,
    counting: &Counting,
    context: &Context,
    is_sample: fn(&mut Current) -> bool,
) -> bool {
    let mut has_hosts = false;
    ring.drain(&counting.attributes, |record| match record {
        Record::Lost(samples) => add_rest_of_loss(current, samples),
        Record::Sample { registers, kernel_frames }
            if current.thread.is_hosts_event(&registers, Some(context.sp())) =>
        {
            has_hosts = true;
            if current.thread.wants_events() && is_sample(current) && !RUN.is_overdue() {
                let weight = Weight { samples: 1, value: counting.value(registers.argument) };
                lane::record(current, context, Sample { weight, kernel_frames, state: None });
            }
        }
        Record::Sample { .. } => {}
    });
    has_hosts
}
