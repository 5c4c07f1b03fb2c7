//! What the recorder, the files and the decoder all know of Intel Processor Trace.

/// Of its PMU, and so of its event.
pub const NAME: &str = "intel_pt";
/// Among the kinds of trace that an AUXTRACE_INFO record can name.
pub const KIND: u32 = 1;
/// In an AUXTRACE record, for a thread's ring.
pub const NO_CPU: u32 = u32::MAX;

/// The packet at which decoding can begin: a synchronisation point.
pub const PSB: [u8; 16] = [2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82, 2, 0x82];

/// The packet before may end in the same two bytes, so in a longer run of them the point is the last part.
pub fn next_sync_point(bytes: &[u8]) -> Option<usize> {
    let start = memchr::memmem::find(bytes, &PSB)?;
    let more = bytes[start + PSB.len()..].chunks(2).take_while(|&pair| pair == &PSB[..2]).count();
    Some(start + 2 * more)
}

/// From the TSC to perf's clock: nanoseconds are `zero + (ticks * multiplier >> shift)`.
#[derive(Clone, Copy, Default)]
pub struct TscConversion {
    pub shift: u16,
    pub multiplier: u64,
    pub zero: u64,
}

#[cfg(feature = "intel-pt")]
impl TscConversion {
    /// A packet has only the low 56 bits of the TSC, so this takes the value nearest to `reference` that ends in them.
    pub fn nanoseconds(&self, low_bits: u64, reference: u64) -> u64 {
        let distance = (low_bits.wrapping_sub(reference) << 8) as i64 >> 8;
        let tsc = reference.checked_add_signed(distance).unwrap_or(low_bits);
        self.zero.wrapping_add(((u128::from(tsc) * u128::from(self.multiplier)) >> self.shift) as u64)
    }
}

#[cfg(all(test, feature = "intel-pt"))]
mod tests {
    use super::*;

    #[test]
    fn the_reference_gives_the_high_bits_on_either_side_of_a_wrap() {
        let clock = TscConversion { shift: 1, multiplier: 2, zero: 0 };
        let wrap = 3 << 56;
        assert_eq!(clock.nanoseconds(5, wrap - 100), wrap + 5);
        assert_eq!(clock.nanoseconds((1 << 56) - 5, wrap + 100), wrap - 5);
        assert_eq!(clock.nanoseconds((1 << 56) - 5, 0), (1 << 56) - 5);
    }
}
