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
