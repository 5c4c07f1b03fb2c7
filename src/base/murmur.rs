//! Austin Appleby's MurmurHash64A, for keys made of whole words.

const MULTIPLIER: u64 = 0xc6a4_a793_5bd1_e995;
const SHIFT: u32 = 47;

#[inline]
pub fn murmur_hash_64a(words: &[u64], seed: u64) -> u64 {
    let fold = |value: u64| value ^ value >> SHIFT;
    let start = seed ^ (size_of_val(words) as u64).wrapping_mul(MULTIPLIER);
    let hash = words.iter().fold(start, |hash, word| {
        let mixed = fold(word.wrapping_mul(MULTIPLIER)).wrapping_mul(MULTIPLIER);
        (hash ^ mixed).wrapping_mul(MULTIPLIER)
    });
    fold(fold(hash).wrapping_mul(MULTIPLIER))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The values are those of libstdc++'s `std::_Hash_bytes`, which is MurmurHash64A.
    #[test]
    fn matches_reference_values() {
        let words: Vec<u64> = (0..64).map(|index| 0x7f00_0000_1000 + index * 0x123_4567).collect();
        let cases: [(usize, u64, u64); 6] = [
            (0, 0, 0),
            (0, 0x1, 0xc6a4a7935bd064dc),
            (1, 0, 0x1d5f9bca77a61b05),
            (2, 0xc70f6907, 0xc0edd862d1d5d36b),
            (64, 0, 0x149afabd6d68bf33),
            (64, 0xffffffffffffffff, 0x16afec8e3512e5a9),
        ];
        for (length, seed, hash) in cases {
            assert_eq!(murmur_hash_64a(&words[..length], seed), hash, "{length} words, seed {seed}");
        }
    }
}
