//! Two ways to tell that a thread runs in step with the kernel's tick, so that ticks always meet the same code.

use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicU32, AtomicU64};

/// Enough for three matches at 60 Hz, which has six places.
const WAKES: usize = 18;
/// One match a wake, which is what chance gives.
const ONE_MATCH: u32 = 256;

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
pub struct Clocks {
    pub ticks_ns: u64,
    pub cpu_ns: u64,
    pub wall_ns: u64,
}

/// For a thread whose waits we do not see: whether tick after tick stands for the same wrong amount of CPU time.
/// Out of step, that amount is either right or varies widely.
#[derive(Default)]
pub struct TickPattern {
    last: Clocks,
    percent: u64,
    streak: u8,
}

impl TickPattern {
    const STREAK: u8 = 12;

    pub fn note(&mut self, now: Clocks) -> bool {
        let ticks_ns = now.ticks_ns.wrapping_sub(self.last.ticks_ns);
        if let Some(percent) =
            now.cpu_ns.wrapping_sub(self.last.cpu_ns).saturating_mul(100).checked_div(ticks_ns)
        {
            // One that is there at every tick may merely share its CPU with a thread that is in step.
            let was_away = now.wall_ns.wrapping_sub(self.last.wall_ns) > ticks_ns + ticks_ns / 2;
            let is_same = percent.abs_diff(self.percent) <= percent / 8;
            self.streak = if was_away && is_same && percent.abs_diff(100) > 20 {
                (self.streak + 1).min(2 * Self::STREAK)
            } else {
                self.streak.saturating_sub(4)
            };
            (self.last, self.percent) = (now, percent);
        }
        self.streak >= Self::STREAK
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

    /// Of 1,000 ticks, each after this much CPU time and this many ticks of wall time.
    fn ticks_in_step(cpu_ns: impl Fn(u64) -> u64, gap: u64) -> usize {
        let (mut pattern, mut now) = (TickPattern::default(), Clocks::default());
        let mut tick = |number| {
            now = Clocks {
                ticks_ns: number * TICK,
                cpu_ns: now.cpu_ns + cpu_ns(number),
                wall_ns: number * gap * TICK,
            };
            pattern.note(now)
        };
        (1..=1000).filter(|&number| tick(number)).count()
    }

    #[test]
    fn only_ticks_that_are_steadily_wrong_are_in_step() {
        assert!(ticks_in_step(|number| TICK / 2 + noise(number, 100_000), 5) > 980);
        assert_eq!(ticks_in_step(|_| TICK, 5), 0);
        assert_eq!(ticks_in_step(|_| TICK / 2, 1), 0);
        assert_eq!(ticks_in_step(|number| (1 + noise(number, 3)) * TICK / 2, 10), 0);
    }
}
