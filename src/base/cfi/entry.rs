//! One function's entry (its FDE), joined with the common part that it refers to (its CIE).

use super::Bytes;
use core::ops::Range;

pub struct Entry<'a> {
    pub code: Range<u64>,
    pub(super) common: Common<'a>,
    pub(super) instructions: Bytes<'a>,
}

pub(super) struct Common<'a> {
    pub code_alignment: u64,
    pub data_alignment: i64,
    pub pointer_encoding: u8,
    has_extra_data: bool,
    is_signal_frame: bool,
    pub instructions: Bytes<'a>,
}

/// Takes the body of the next record. None at the terminator.
pub(super) fn next_record<'a>(records: &mut Bytes<'a>) -> Option<Bytes<'a>> {
    match records.unsigned::<4>()? {
        0 => None,
        length => records.take(length),
    }
}

impl<'a> Entry<'a> {
    /// None if the record at `address` is damaged or describes no function.
    #[inline]
    pub(super) fn parse(eh_frame: Bytes<'a>, address: u64) -> Option<Self> {
        let mut body = next_record(&mut eh_frame.starting_at(address)?)?;
        let here = body.address();
        let distance = body.unsigned::<4>().filter(|&distance| distance != 0)?;
        let common = Common::parse(eh_frame.starting_at(here.wrapping_sub(distance))?)?;
        let start = body.pointer(common.pointer_encoding)?;
        let end = start.checked_add(body.number(common.pointer_encoding)?)?;
        if common.has_extra_data {
            body.block()?;
        }
        Some(Self { code: start..end, common, instructions: body })
    }

    /// Whether the frame above this one was interrupted, and did not make a call.
    pub fn is_signal_frame(&self) -> bool {
        self.common.is_signal_frame
    }
}

impl<'a> Common<'a> {
    #[inline]
    fn parse(mut records: Bytes<'a>) -> Option<Self> {
        let mut body = next_record(&mut records)?;
        if body.unsigned::<4>()? != 0 || !matches!(body.u8()?, 1 | 3) {
            return None;
        }
        let letters = body.take(body.0.iter().position(|&byte| byte == 0)? as u64)?.0;
        body.u8()?;
        let (code_alignment, data_alignment) = (body.uleb()?, body.sleb()?);
        if body.uleb()? != crate::base::arch::PC as u64 {
            return None;
        }
        let has_extra_data = letters.first() == Some(&b'z');
        let mut extra = if has_extra_data { body.block()? } else { Bytes::default() };
        let (mut pointer_encoding, mut is_signal_frame) = (0, false);
        for letter in letters {
            match letter {
                b'z' => {}
                b'R' => pointer_encoding = extra.u8()?,
                b'L' => _ = extra.u8()?,
                b'P' => _ = extra.u8().and_then(|encoding| extra.number(encoding))?,
                b'S' => is_signal_frame = true,
                _ => return None,
            }
        }
        Some(Self {
            code_alignment,
            data_alignment,
            pointer_encoding,
            has_extra_data,
            is_signal_frame,
            instructions: body,
        })
    }
}
