//! What the library and the readers of `jit-PID.dump` agree on.
//!
//! A dump's records have times, and JITs buffer them, so a sample needs its time and not the file's length.
//! Exact times would make each sample a trace of its own. So a sample has a period, whose length grows with the
//! recording's age.

use super::text::parse_number;
use core::ops::Range;

/// From the highest bit: these four, the logarithm of the period's length, and its start in units.
pub const STAMP_TAG: u64 = 4;
const START_BITS: u32 = 48;
/// A unit is about a millisecond.
const UNIT_BITS: u32 = 20;
/// A period is at most one part in two to this power of the age.
const AGE_BITS: u32 = 4;

/// The id in a dump's name, which is the one that the process sees. None for any other file.
pub fn pid_in(path: &[u8]) -> Option<u64> {
    let name = path.rsplit(|&byte| byte == b'/').next()?;
    parse_number::<10>(name.strip_prefix(b"jit-")?.strip_suffix(b".dump").filter(|it| !it.is_empty())?)
}

/// Both times are on the monotonic clock.
pub fn stamp(now_ns: u64, began_ns: u64) -> u64 {
    let age_bits = now_ns.saturating_sub(began_ns).checked_ilog2().unwrap_or(0);
    let bits = age_bits.saturating_sub(AGE_BITS).max(UNIT_BITS);
    STAMP_TAG << 60
        | u64::from(bits) << START_BITS
        | now_ns.wrapping_shr(bits).wrapping_shl(bits) >> UNIT_BITS
}

/// None unless the word is such a stamp.
pub fn period_ns(stamp: u64) -> Option<Range<u64>> {
    (stamp >> 60 == STAMP_TAG).then_some(())?;
    let start = (stamp % (1 << START_BITS)) << UNIT_BITS;
    Some(start..start.checked_add(1_u64.checked_shl((stamp >> START_BITS) as u8 as u32)?)?)
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::collections::BTreeSet;

    #[test]
    fn an_hour_has_few_periods_and_each_holds_its_samples() {
        const BEGAN_NS: u64 = 400 * 86_400_000_000_000;
        let times = (0..3_600_000).step_by(7).map(|ms| BEGAN_NS + ms * 1_000_000);
        let stamps = times.map(|now_ns| {
            let period = period_ns(stamp(now_ns, BEGAN_NS)).unwrap();
            assert!(period.contains(&now_ns));
            assert!(period.end - period.start <= ((now_ns - BEGAN_NS) / 16).max(1 << UNIT_BITS));
            stamp(now_ns, BEGAN_NS)
        });
        assert!(stamps.collect::<BTreeSet<_>>().len() < 300);
    }
}
