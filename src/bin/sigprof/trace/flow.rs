//! Walks from block to block through one segment, asking the packets at each branch that the code leaves open.

use super::blocks::Blocks;
use super::images::CodeSpan;
use super::libipt::{Block, Class, Failure, Mode, Notice, Packets, Timed};
use std::collections::VecDeque;

/// The CPU remembers so many calls, and gives a return to the latest as one bit.
const REMEMBERED_CALLS: usize = 64;
/// After this many branches that use no packet, the code is taken to be an endless loop.
const MAX_SILENT_BRANCHES: u32 = 1 << 16;

/// The last instruction that has run.
#[derive(Clone, Copy)]
pub struct Last {
    /// `Other` for a conditional jump that was not taken.
    pub class: Class,
    pub is_indirect: bool,
    pub address: u64,
    pub end: u64,
}

pub enum State {
    Ready,
    HasNotice,
    /// Instructions that need no packet can still be run.
    OutOfPackets,
    /// The next instruction needs one.
    Stuck,
    Failed(&'static str),
}

pub struct Flow {
    packets: Packets,
    /// Of the next instruction. None while the trace is disabled.
    pub address: Option<u64>,
    /// At the packet of the last branch.
    pub tsc: Option<u64>,
    mode: Mode,
    /// It waits for its instruction.
    notice: Option<Timed<Notice>>,
    failure: Option<Failure>,
    return_addresses: VecDeque<u64>,
    silent_branches: u32,
}

impl Flow {
    pub fn new(mut packets: Packets) -> Self {
        let header = packets.begin();
        let mut flow = Self {
            packets,
            address: header.unwrap_or(None),
            tsc: None,
            mode: Mode::Bits64,
            notice: None,
            failure: header.err(),
            return_addresses: VecDeque::new(),
            silent_branches: 0,
        };
        flow.read_ahead();
        flow.tsc = flow.notice.and_then(|(_, tsc)| tsc);
        flow
    }

    pub fn state(&self) -> State {
        match (self.failure, self.notice) {
            (Some(Failure::NO_PACKETS), _) => State::Stuck,
            (Some(failure), _) => State::Failed(failure.text()),
            _ if self.silent_branches > MAX_SILENT_BRANCHES => State::Failed("it leads into an endless loop"),
            (_, Some((notice, _))) => match (self.address, notice) {
                (Some(_), Notice::Enabled(_)) => State::Failed(Failure::OUT_OF_PLACE.text()),
                (Some(_), Notice::Disabled(_)) => State::Ready,
                (Some(here), _) if self.notice_address().is_some_and(|there| there != here) => State::Ready,
                _ => State::HasNotice,
            },
            _ if self.packets.have_run_out() => State::OutOfPackets,
            _ if self.address.is_none() => State::Failed(Failure::OUT_OF_PLACE.text()),
            _ => State::Ready,
        }
    }

    fn notice_address(&self) -> Option<u64> {
        match self.notice?.0 {
            Notice::Interrupted(address) | Notice::Diverted { from: address, .. } => Some(address),
            Notice::Mode(_, address) => address,
            _ => None,
        }
    }

    fn read_ahead(&mut self) {
        if self.packets.have_notice() && self.notice.is_none() && self.failure.is_none() {
            let outcome = self.packets.notice();
            (self.notice, self.failure) = (outcome.ok(), outcome.err());
        }
    }

    pub fn take_notice(&mut self) -> Option<Timed<Notice>> {
        let (notice, tsc) = self.notice.take()?;
        match notice {
            Notice::Enabled(address) => self.address = Some(address),
            Notice::Interrupted(_) => self.address = None,
            Notice::Diverted { to: address, .. } | Notice::Overflow(address) => self.address = address,
            Notice::Mode(mode, _) => self.mode = mode,
            Notice::Disabled(_) | Notice::Other => {}
        }
        self.silent_branches = 0;
        self.read_ahead();
        Some((notice, tsc))
    }

    /// Runs up to `stop`, a call, a return, the span's edge, a new time or a change of state.
    /// Returns how many instructions that was, and the last.
    pub fn run<'a>(
        &mut self,
        span: &CodeSpan<'a>,
        stop: Option<u64>,
        blocks: &mut Blocks<'a>,
    ) -> (u64, Option<Last>) {
        let (mut count, mut last, tsc) = (0, None, self.tsc);
        let stop = self.notice_address().or(stop);
        while let Some(address) = self.address.filter(|address| span.addresses.contains(address)) {
            let code = &span.code[(address - span.addresses.start) as usize..];
            let length = (span.addresses.end - address).min(i32::MAX as u64) as u32;
            let block = blocks.get(code, length, self.mode).and_then(|block| match stop {
                Some(stop) if address < stop && stop - address < block.bytes.into() => {
                    blocks.scan(code, (stop - address) as u32, self.mode)
                }
                _ => Ok(block),
            });
            let Ok(block) = block.inspect_err(|&failure| self.failure = Some(failure)) else { break };
            let end = address.wrapping_add(block.bytes.into());
            let (class, is_indirect) = (block.class, block.distance.is_none());
            let mut branch =
                Last { class, is_indirect, address: end.wrapping_sub(block.last_bytes.into()), end };
            count += u64::from(block.instructions);
            if let Err(failure) = self.follow(&block, &mut branch) {
                (self.address, self.failure) = (Some(branch.address), Some(failure));
                return (count - 1, None);
            }
            last = Some(branch);
            let is_calm = stop.is_none() && self.tsc == tsc && self.silent_branches <= MAX_SILENT_BRANCHES;
            if self.packets.have_notice() || self.packets.have_run_out() {
                self.read_ahead();
                break;
            } else if !is_calm || !matches!(class, Class::Jump | Class::ConditionalJump) {
                break;
            }
        }
        (count, last)
    }

    /// Moves past the last instruction of a block.
    #[inline]
    fn follow(&mut self, block: &Block, last: &mut Last) -> Result<(), Failure> {
        let target = block.distance.map(|distance| last.end.wrapping_add_signed(distance.into()));
        let certain = match block.class {
            Class::Other => Some(last.end),
            Class::ConditionalJump => None,
            _ => target,
        };
        // The CPU leaves out a call that only wants to know its address.
        if block.class == Class::Call && target != Some(last.end) {
            if self.return_addresses.len() == REMEMBERED_CALLS {
                self.return_addresses.pop_front();
            }
            self.return_addresses.push_back(last.end);
        }
        // It forgets a call at every return, even one that goes elsewhere, as a retpoline's does.
        let expected = if block.class == Class::Return { self.return_addresses.pop_back() } else { None };
        if let Some((Notice::Disabled(to), _)) = self.notice
            && (certain.is_none() || certain == to)
        {
            self.address = None;
            return Ok(());
        }
        if certain.is_some() {
            (self.address, self.silent_branches) = (certain, self.silent_branches + 1);
            return Ok(());
        }
        self.address = Some(match (block.class, target) {
            (Class::ConditionalJump, Some(target)) if self.packets.is_taken()? => target,
            (Class::ConditionalJump, _) => {
                last.class = Class::Other;
                last.end
            }
            (Class::Return, _) => match self.packets.is_taken() {
                Ok(is_taken) => expected.filter(|_| is_taken).ok_or(Failure::BAD_RETURN)?,
                Err(_) => self.packets.target()?,
            },
            _ => self.packets.target()?,
        });
        (self.tsc, self.silent_branches) = (self.packets.tsc(), 0);
        Ok(())
    }
}
