//! The books of a timer that measures a thread's bursts of work between the ticks. A burst runs from one wake to the next.
//!
//! The timer is on the monotonic clock, so the CPU clock says whether a sample is really due. Guarding a burst costs time,
//! so where that would be much, only some are guarded, and each counts for those that were skipped before it.

use super::phase::random_up_to;

/// About what one trap or one wrapped call adds.
const INTERVENTION_NS: u64 = 5_000;
/// The checks at the start of a burst cost as much as this many.
const OPENING_INTERVENTIONS: u64 = 4;
/// The rest of such a burst is not attributed.
const MOST_INTERVENTIONS: u64 = 512;
const MOST_STRIDE: u64 = 8;
/// The stride may grow by one after this many guarded bursts, since a short run has none to spare.
const BURSTS_PER_STRIDE: u64 = 32;
const LEAST_GAP_NS: u64 = 100_000;
/// The handler looks this often whether the guard may stay.
const LONGEST_WAIT_NS: u64 = 8_000_000;
/// A sample is due this much early, so that a short preemption does not cost a second signal.
const EARLY_NS: u64 = 20_000;

/// All times are the thread's CPU time.
#[derive(Default)]
pub struct FineTimer {
    period_ns: u64,
    /// Since the last sample, and until the next. They are weighted.
    gathered_ns: u64,
    due_ns: u64,
    gathered_at_ns: u64,
    /// These three are of the present burst.
    weight: u64,
    burst_ns: u64,
    interventions: u64,
    /// The bursts that are skipped before the next.
    skips: u64,
    guarded_bursts: u64,
}

/// What the start of a guarded burst decides.
pub struct Burst {
    pub skips: u32,
    /// Samples may rightly be this far behind the CPU clock.
    pub slack_ns: u64,
}

impl FineTimer {
    /// `wall_ns` is how long the last burst and its sleep took. After one that `was_long`, ticks took over in mid-burst,
    /// and they could not tell a skipped burst from lost time.
    pub fn begin_burst(&mut self, period_ns: u64, wall_ns: u64, was_long: bool) -> Burst {
        let budget_ns = (self.burst_ns / 20).max(wall_ns / 200).max(1);
        self.guarded_bursts += 1;
        let most_stride = (1 + self.guarded_bursts / BURSTS_PER_STRIDE).min(MOST_STRIDE);
        let stride = (self.interventions * INTERVENTION_NS).div_ceil(budget_ns).min(most_stride);
        // A fixed stride could keep step with a pattern among the bursts.
        let skips = if was_long || stride < 2 { 0 } else { stride + random_up_to(3) - 3 };
        let slack_ns = if was_long { period_ns } else { 2 * stride.max(1) * (self.burst_ns + period_ns) };
        if core::mem::replace(&mut self.period_ns, period_ns) != period_ns {
            (self.gathered_ns, self.due_ns) = (0, random_up_to(period_ns));
        }
        (self.weight, self.burst_ns, self.interventions) = (self.skips + 1, 0, OPENING_INTERVENTIONS);
        self.skips = skips;
        Burst { skips: skips as u32, slack_ns }
    }

    /// For when the bursts since the last have been accounted for in another way.
    pub fn forget_skips(&mut self) {
        self.skips = 0;
    }

    /// Returns whether the burst may have another.
    pub fn count_intervention(&mut self) -> bool {
        self.interventions += 1;
        self.interventions < MOST_INTERVENTIONS
    }

    /// Leaves out the time since it last gathered any.
    pub fn skip_to(&mut self, now_ns: u64) {
        self.gathered_at_ns = now_ns;
    }

    pub fn gather(&mut self, now_ns: u64) {
        let ns = now_ns.saturating_sub(core::mem::replace(&mut self.gathered_at_ns, now_ns));
        (self.gathered_ns, self.burst_ns) = (self.gathered_ns + ns * self.weight, self.burst_ns + ns);
    }

    /// None if a sample is due.
    pub fn wait_ns(&self) -> Option<u64> {
        let weighted_ns = self.due_ns.max(LEAST_GAP_NS * self.weight).saturating_sub(self.gathered_ns);
        Some((weighted_ns / self.weight.max(1)).min(LONGEST_WAIT_NS)).filter(|&ns| ns > EARLY_NS)
    }

    /// The time that a sample stands for, if one is due. Random gaps keep the samples out of step with the bursts.
    pub fn take_sample(&mut self) -> Option<u64> {
        self.wait_ns().is_none().then(|| {
            self.due_ns = self.period_ns / 2 + random_up_to(self.period_ns);
            core::mem::take(&mut self.gathered_ns)
        })
    }
}
