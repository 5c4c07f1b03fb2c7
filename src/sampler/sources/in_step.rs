//! Two ways to tell that a thread runs in step with the kernel's tick, so that ticks always meet the same code.

use crate::base::os::clock::{Clock, tick_ns};
use crate::base::os::process;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU32, AtomicU64};

/// Enough for three matches at 60 Hz, which has six places.
const WAKES: usize = 18;
/// One match a wake, which is what chance gives.
const ONE_MATCH: u32 = 256;
const RETURNS: usize = 12;
/// In ticks. A longer cycle is a multiple of one of these, or is tried by itself.
const CYCLES: [u32; 7] = [13, 11, 7, 5, 4, 3, 2];
/// This far into a burst, being in step no longer matters much.
pub const LONG_BURST_TICKS: u32 = 8;

/// Whether a thread keeps waking at the same few places between two ticks. All zeros is empty.
/// Only the thread touches it, though a signal handler of the host's may interrupt that.
#[derive(Default)]
pub struct WakePhases {
    times_ns: [AtomicU64; WAKES],
    count: AtomicU32,
    /// How many of the earlier wakes a wake matches, on average.
    matches: AtomicU32,
    is_in_step: AtomicU32,
}

impl WakePhases {
    pub fn clear(&self) {
        self.times_ns.iter().for_each(|time| time.store(0, Relaxed));
        [&self.count, &self.matches, &self.is_in_step].iter().for_each(|word| word.store(0, Relaxed));
    }

    pub fn count(&self) -> u32 {
        self.count.load(Relaxed)
    }

    /// Returns whether the thread is in step, and the time since its last wake.
    #[inline(always)]
    pub fn note(&self, now_ns: u64, tick_ns: u64) -> (bool, u64) {
        let (count, reach_ns) = (self.count.load(Relaxed) as usize, tick_ns / WAKES as u64 / 2);
        let is_match = |time: &&AtomicU64| {
            let age_ns = now_ns.wrapping_sub(time.load(Relaxed));
            let phase_ns = age_ns.wrapping_add(reach_ns).checked_rem(tick_ns);
            (tick_ns / 2..now_ns).contains(&age_ns) && phase_ns.is_some_and(|it| it < 2 * reach_ns)
        };
        let found = self.times_ns.iter().filter(is_match).count() as u32;
        // Each wake that goes unnoticed is a tick in the wrong place, which a short run cannot afford.
        let least = if count >= 2 && found as usize == count { 2 * ONE_MATCH } else { 0 };
        let matches = least.max((7 * self.matches.load(Relaxed) + found * ONE_MATCH) / 8);
        let is_in_step = matches >= 2 * ONE_MATCH - self.is_in_step.load(Relaxed) * ONE_MATCH / 2;
        let since_ns = now_ns.wrapping_sub(self.times_ns[count.wrapping_sub(1) % WAKES].load(Relaxed));
        self.times_ns[count % WAKES].store(now_ns, Relaxed);
        self.count.store(count.wrapping_add(1) as u32, Relaxed);
        self.matches.store(matches, Relaxed);
        self.is_in_step.store(is_in_step.into(), Relaxed);
        (is_in_step, since_ns)
    }
}

/// What a thread's three clocks show at a tick.
#[derive(Clone, Copy, Default)]
struct Clocks {
    ticks_ns: u64,
    cpu_ns: u64,
    wall_ns: u64,
}

/// For a thread whose waits we do not see: whether the ticks that find it back at work keep to one place in a cycle.
/// A wake that is late misses its tick or meets it all the same, so a busy CPU does not hide that.
#[derive(Default)]
pub struct TickPattern {
    last: Clocks,
    /// The number of the last tick. A tick of any thread counts.
    number: u32,
    /// The numbers of those that came after an absence, the latest first.
    returns: [u32; RETURNS],
    count: u32,
    /// The cycle's length in ticks, or 0, and the number of one tick in it.
    cycle: (u32, u32),
    /// The thread's sleeps and `count`, when it was last asked for those.
    asked: (u64, u32),
    is_sleeper: bool,
    /// A sleeper's sleeps at its last return.
    sleeps: u64,
}

impl TickPattern {
    /// For a tick of the calling thread. Returns whether that is in step.
    pub fn note_tick(&mut self) -> bool {
        let [ticks_ns, cpu_ns, wall_ns] =
            [Clock::thread_ticks(0), Clock::THREAD, Clock::MONOTONIC].map(Clock::now_ns);
        let sleeps = || process::context_switches(process::tid()).map(|[sleeps, _]| sleeps);
        self.note(Clocks { ticks_ns, cpu_ns, wall_ns }, tick_ns(), sleeps)
    }

    fn note(&mut self, now: Clocks, tick_ns: u64, sleeps: impl Fn() -> Option<u64>) -> bool {
        let in_ticks = |ns: u64| (ns.saturating_add(tick_ns / 2) / tick_ns.max(1)) as u32;
        let (own_ns, cpu_ns) =
            (now.ticks_ns.wrapping_sub(self.last.ticks_ns), now.cpu_ns.wrapping_sub(self.last.cpu_ns));
        if own_ns != 0 {
            let gap = in_ticks(now.wall_ns.wrapping_sub(self.last.wall_ns));
            (self.last, self.number) = (now, self.number.wrapping_add(gap));
            if gap > in_ticks(own_ns) && !self.was_only_preempted(&sleeps) {
                self.note_return(gap, cpu_ns.abs_diff(own_ns) > own_ns / 5, sleeps);
            }
        }
        self.cycle.0 != 0 && self.is_sleeper && self.is_early_in_burst()
    }

    fn is_early_in_burst(&self) -> bool {
        self.number.wrapping_sub(self.returns[0]) < LONG_BURST_TICKS
    }

    /// That starts no new burst, whose first ticks would be lost. Only a sleeper in a cycle has ticks to lose, and is asked.
    fn was_only_preempted(&mut self, sleeps: impl Fn() -> Option<u64>) -> bool {
        let sleeps = (self.cycle.0 != 0 && self.is_sleeper).then(sleeps).flatten();
        let is_same = sleeps.is_some_and(|sleeps| core::mem::replace(&mut self.sleeps, sleeps) == sleeps);
        if is_same && !self.is_early_in_burst() {
            (self.is_sleeper, self.asked) = (false, (self.sleeps, self.count));
        }
        is_same
    }

    fn note_return(&mut self, gap: u32, is_misjudged: bool, sleeps: impl FnOnce() -> Option<u64>) {
        self.returns.copy_within(..RETURNS - 1, 1);
        (self.returns[0], self.count) = (self.number, self.count.saturating_add(1));
        let members = |(length, member): (u32, u32)| {
            let is_member =
                |&&number: &&u32| (member.wrapping_sub(number) as i32).checked_rem(length as i32) == Some(0);
            self.returns.iter().take(self.count as usize).filter(is_member).count() as u32
        };
        // Chance gives so many in under one case of a thousand.
        let needed = |length: u32| RETURNS as u32 + 2 - length.clamp(2, 5);
        if members(self.cycle) + 2 < needed(self.cycle.0) {
            let mut cycles = CYCLES.into_iter().chain([gap]).map(|length| (length, self.number));
            self.cycle = cycles.find(|&cycle| members(cycle) >= needed(cycle.0)).unwrap_or_default();
        }
        // A thread that takes turns with others on a CPU has a cycle too, and its ticks are fair.
        let returns = self.count.wrapping_sub(self.asked.1);
        if self.cycle.0 != 0 && returns >= RETURNS as u32 / 2 {
            let sleeps = sleeps();
            let has_slept = |sleeps: u64| sleeps.wrapping_sub(self.asked.0) >= u64::from(returns / 2);
            self.is_sleeper = sleeps.map_or(is_misjudged, has_slept);
            (self.asked, self.sleeps) = ((sleeps.unwrap_or(0), self.count), sleeps.unwrap_or(0));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::murmur::murmur_hash_64a;

    const TICK: u64 = 4_000_000;

    fn noise(seed: u64, most: u64) -> u64 {
        murmur_hash_64a(&[seed], 1) % most
    }

    /// Of 1,000 wakes.
    fn wakes_in_step(time_of: impl Fn(u64) -> u64) -> usize {
        let phases = WakePhases::default();
        (1..=1000).filter(|&number| phases.note(1_000_000_000 + time_of(number), TICK).0).count()
    }

    #[test]
    fn loops_on_the_clock_are_in_step() {
        for hertz in [1, 50, 60, 100, 250, 1000] {
            let count = wakes_in_step(|number| number * 1_000_000_000 / hertz + noise(number, 60_000));
            assert!(count > 950, "{count} at {hertz} Hz");
        }
    }

    #[test]
    fn random_and_drifting_wakes_are_not() {
        assert!(wakes_in_step(|number| number * 10_000_000 + noise(number, 2 * TICK)) < 10);
        assert_eq!(wakes_in_step(|number| number * 21_530_000), 0);
        assert_eq!(wakes_in_step(|number| number * 70_000), 0);
    }

    /// Of 1,000 ticks, each after this many ticks of wall time.
    fn ticks_in_step(gap: impl Fn(u64) -> u64, sleeps: impl Fn(u64) -> u64) -> usize {
        let (mut pattern, mut wall_ns) = (TickPattern::default(), 0);
        let mut tick = |number| {
            wall_ns += gap(number) * TICK;
            let now = Clocks {
                ticks_ns: number * TICK,
                cpu_ns: number * TICK,
                wall_ns: wall_ns + noise(number, 200_000),
            };
            pattern.note(now, TICK, || Some(sleeps(number)))
        };
        (1..=1000).filter(|&number| tick(number)).count()
    }

    #[test]
    fn ticks_that_keep_to_a_cycle_are_in_step() {
        for length in [2, 5, 25, 17, 250] {
            assert!(ticks_in_step(|_| length, |number| number) > 980, "{length}");
        }
        let late_wakes = |number| 5 * (1 + noise(number, 4));
        assert!(ticks_in_step(late_wakes, |number| number) > 980);
        assert!(ticks_in_step(|number| [4, 1][number as usize % 2], |number| number) > 970);
    }

    #[test]
    fn random_ticks_and_turns_on_a_cpu_are_not() {
        assert!(ticks_in_step(|number| 2 + noise(number, 20), |number| number) < 20);
        assert_eq!(ticks_in_step(|_| 5, |_| 0), 0);
        assert_eq!(ticks_in_step(|_| 1, |number| number), 0);
        assert_eq!(ticks_in_step(|number| if number < 500 { 1 } else { 5 }, |_| 0), 0);
    }

    #[test]
    fn a_loop_that_stops_sleeping_is_trusted_again() {
        assert!(ticks_in_step(|number| if number < 500 { 5 } else { 1 }, |number| number).abs_diff(500) < 10);
    }

    #[test]
    fn being_preempted_does_not_prolong_the_distrust() {
        let gap = |number| if number < 500 { 5 } else { 1 + u64::from(number % 4 == 0) };
        let [without, with] = [499, 1000].map(|end| {
            ticks_in_step(|number| if number > end { 1 } else { gap(number) }, |number| number.min(499))
        });
        assert!(without > 480 && with <= without, "{with} and {without}");
    }
}
