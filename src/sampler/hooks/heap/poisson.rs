//! Each byte is sampled with the same small chance, so no pattern of sizes can keep step with the samples.
//!
//! It is all integers, because floating point would set the host's exception flags.

use crate::sampler::depot::Amount;

/// With 32 bits of fraction.
const LN_2: u128 = 0xb172_17f8;
const LOG_BITS: u32 = 24;
const HALVINGS: u32 = 16;

/// The bytes up to and with the next that is sampled: exponential with this mean, and at least 1.
pub fn gap(mean: u64, random: u64) -> u64 {
    let whole = (random | 1).leading_zeros();
    // From 1 to 2, with 31 bits of fraction. Squaring it doubles its logarithm, and so shows that one's next bit.
    let (mut mantissa, mut fraction) = ((random | 1) << whole >> 32, 0);
    for _ in 0..LOG_BITS {
        mantissa = (mantissa * mantissa) >> 31;
        let bit = mantissa >> 32;
        (mantissa, fraction) = (mantissa >> bit, fraction << 1 | bit);
    }
    let minus_log2 = (u64::from(whole + 1) << LOG_BITS) - fraction;
    ((u128::from(minus_log2) * LN_2 * u128::from(mean)) >> (LOG_BITS + 32)) as u64 + 1
}

/// What a sampled block stands for: itself, divided by its chance of `1 - e^(-size / mean)`.
pub fn estimate(size: u64, mean: u64) -> Amount {
    let exact = Amount::times(1, size);
    if mean <= 1 || size / 32 >= mean {
        return exact;
    }
    // Chances have 64 bits of fraction. That of a tiny size is a short series, and that of twice the size is 2p - p^2.
    let tiny = (u128::from(size) << (64 - HALVINGS)) / u128::from(mean);
    let doubled = |chance: u128, _| 2 * chance - ((chance * chance) >> 64);
    let chance = (0..HALVINGS).fold(tiny - ((tiny * tiny) >> 65), doubled);
    let divided = |number: u64| Some(((u128::from(number) << 64) + chance / 2).checked_div(chance)? as u64);
    divided(Amount::ONE).zip(divided(size)).map_or(exact, |(count, value)| Amount { count, value })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::murmur::murmur_hash_64a;

    #[test]
    fn agrees_with_floating_point() {
        for (number, mean) in (0..2000).zip([2, 100, 8192, 512 << 10, 1 << 30].into_iter().cycle()) {
            let random = murmur_hash_64a(&[number], 0) >> (number % 40) | 1;
            let expected = -(random as f64 / 2_f64.powi(64)).ln() * mean as f64;
            assert!(
                (gap(mean, random) as f64 - 0.5 - expected).abs() <= 0.5 + mean as f64 / 1e6,
                "{random} {mean}"
            );

            let size = 1 + (random >> 24);
            let (found, objects) = (estimate(size, mean), -1.0 / (-(size as f64) / mean as f64).exp_m1());
            let is_near = |found: u64, expected: f64| (found as f64 - expected).abs() <= 1.0 + expected / 1e4;
            assert!(is_near(found.count, objects * Amount::ONE as f64), "{size} {mean}");
            assert!(is_near(found.value, objects * size as f64), "{size} {mean}");
        }
    }
}
