//! The times and CPUs of the single samples that a `Sample` stands for, in a field that pprof skips.
//!
//! Labels would make each of them a `Sample` of its own, with its own copy of the stack.

use crate::profile::Moment;
use anyhow::{Context, Result};
use prost::encoding::{decode_varint, encode_varint};

/// Three varints each, in order: how far the recording and the time have moved on, and the CPU.
pub fn encode(moments: &[Moment], out: &mut Vec<u8>) {
    let mut sorted = moments.to_vec();
    sorted.sort_unstable();
    let mut before = Moment::new(0, None);
    for moment in sorted {
        encode_varint((moment.recording - before.recording).into(), out);
        encode_varint(moment.time_ns.wrapping_sub(before.time_ns), out);
        encode_varint(moment.cpu_from_1.into(), out);
        before = moment;
    }
}

pub fn decode(mut bytes: &[u8], moments: &mut Vec<Moment>) -> Result<()> {
    let mut moment = Moment::new(0, None);
    while !bytes.is_empty() {
        moment = next(moment, &mut bytes).context("the times of a sample are malformed")?;
        moments.push(moment);
    }
    Ok(())
}

fn next(before: Moment, bytes: &mut &[u8]) -> Option<Moment> {
    let mut number = || decode_varint(bytes).ok();
    Some(Moment {
        recording: before.recording.checked_add(number()?.try_into().ok()?)?,
        time_ns: before.time_ns.wrapping_add(number()?),
        cpu_from_1: number()?.try_into().ok()?,
    })
}
