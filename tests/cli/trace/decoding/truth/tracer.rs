//! The tracing unit of a processor, set to trace user space only (Intel's manual, volume 3, "Intel Processor Trace").

use super::options::*;
use super::packets::{Packet, Packets};
use std::collections::VecDeque;

const RETURN_STACK_DEPTH: usize = 64;
const MTC_TICKS: u64 = TICKS_PER_CRYSTAL << MTC_SHIFT;

/// The last packet that a decoder needs to get this far.
#[derive(Clone, Copy, Default)]
pub struct Used {
    pub offset: usize,
    /// Of the last timing packet before it, or 0.
    pub time_ns: u64,
}

#[derive(Default)]
pub struct Tracer {
    options: Options,
    pub packets: Packets,
    pub used: Used,
    /// Where the packets begin that tell of a branch.
    pub flow_packets: Vec<usize>,
    /// While it is set, no packet is written.
    pub is_overflowing: bool,
    now: u64,
    /// The time that the packets so far tell.
    told: u64,
    branches: (u64, u8),
    /// The targets that follow those branches' packet.
    deferred: Vec<u64>,
    returns: VecDeque<u64>,
    last_psb: usize,
    has_told_mode: bool,
}

impl Tracer {
    pub fn new(options: &Options) -> Self {
        Self { options: options.clone(), ..Self::default() }
    }

    /// The kernel turns it on, as whenever the thread gets a CPU.
    pub fn turn_on(&mut self, now: u64) {
        (self.now, self.told) = (now, now);
        self.returns.clear();
        if self.packets.bytes.is_empty() { self.synchronise(None) } else { self.tell_time() }
    }

    pub fn pass_time(&mut self, now: u64) {
        if self.options.timing >= Timing::Mtc && !self.is_overflowing {
            for period in self.now / MTC_TICKS + 1..=now / MTC_TICKS {
                self.now = period * MTC_TICKS;
                self.count_cycles();
                self.push(Packet::Mtc(period as u8));
                self.told = self.now;
            }
        }
        self.now = now;
    }

    pub fn bytes_since_psb(&self) -> usize {
        self.packets.bytes.len() - self.last_psb
    }

    /// Writes a PSB+. `next` is the next instruction, unless that is the kernel's.
    pub fn synchronise(&mut self, next: Option<u64>) {
        self.flush();
        self.last_psb = self.packets.bytes.len();
        self.push(Packet::Psb);
        self.tell_time();
        if let Some(address) = next {
            self.push(Packet::NoTransaction);
            self.push(Packet::Mode64);
            self.push(Packet::Fup(address));
        }
        self.push(Packet::PsbEnd);
        self.has_told_mode = next.is_some();
        self.returns.clear();
        self.used = Used { offset: self.last_psb, time_ns: self.time_ns() };
    }

    pub fn leave_kernel(&mut self, to: u64) {
        if !std::mem::replace(&mut self.has_told_mode, true) {
            self.push(Packet::Mode64);
        }
        self.push_flow(Packet::Enable(to));
    }

    pub fn system_call(&mut self) {
        self.push_flow(Packet::Disable);
    }

    pub fn interrupt(&mut self, next: u64) {
        self.count_cycles();
        self.push(Packet::Fup(next));
        self.push_flow(Packet::Disable);
    }

    pub fn conditional(&mut self, is_taken: bool) {
        // A TNT packet has the time of its first branch.
        if self.branches.1 == 0 {
            self.begin_flow_packet();
        }
        self.branches = (self.branches.0 << 1 | u64::from(is_taken), self.branches.1 + 1);
        if self.branches.1 == if self.options.long_tnt { 47 } else { 6 } {
            self.flush();
        }
    }

    pub fn indirect(&mut self, to: u64) {
        if self.options.defers_tips && self.branches.1 != 0 {
            self.deferred.push(to);
        } else {
            self.push_flow(Packet::Tip(to));
        }
    }

    pub fn call(&mut self, return_address: u64) {
        if self.returns.len() == RETURN_STACK_DEPTH {
            self.returns.pop_front();
        }
        self.returns.push_back(return_address);
    }

    pub fn return_to(&mut self, to: u64) {
        let is_expected = self.returns.pop_back() == Some(to);
        if is_expected && self.options.compresses_returns {
            self.conditional(true)
        } else {
            // A return is never deferred, or it would look compressed.
            self.push_flow(Packet::Tip(to))
        }
    }

    pub fn end_overflow(&mut self, next: u64) {
        self.is_overflowing = false;
        self.returns.clear();
        self.push_flow(Packet::Overflow);
        self.push(Packet::Fup(next));
    }

    /// Writes the branches that wait for their packet to fill.
    pub fn flush(&mut self) {
        if let (bits, count @ 1..) = std::mem::take(&mut self.branches) {
            self.packets.push(Packet::Tnt { bits, count });
        }
        self.deferred.drain(..).for_each(|to| self.packets.push(Packet::Tip(to)));
    }

    fn tell_time(&mut self) {
        if self.options.timing >= Timing::Tsc {
            self.count_cycles();
            self.push(Packet::Tsc(self.now));
            self.told = self.now;
        }
        if self.options.timing >= Timing::Mtc {
            let (crystal, ticks) = (self.now / TICKS_PER_CRYSTAL, self.now % TICKS_PER_CRYSTAL);
            self.push(Packet::Tma { crystal: crystal as u16, ticks: ticks as u16 });
        }
        self.push(Packet::Cbr((NOMINAL_RATIO * CYCLES_PER_TICK) as u8));
    }

    fn count_cycles(&mut self) {
        if self.options.timing == Timing::Cyc && self.now > self.told {
            self.push(Packet::Cyc((self.now - self.told) * CYCLES_PER_TICK));
            self.told = self.now;
        }
    }

    fn time_ns(&self) -> u64 {
        if self.options.timing == Timing::None { 0 } else { nanoseconds(self.told) }
    }

    fn begin_flow_packet(&mut self) {
        self.flush();
        self.count_cycles();
        self.used = Used { offset: self.packets.bytes.len(), time_ns: self.time_ns() };
        self.flow_packets.push(self.used.offset);
    }

    fn push_flow(&mut self, packet: Packet) {
        self.begin_flow_packet();
        self.push(packet);
    }

    fn push(&mut self, packet: Packet) {
        self.flush();
        self.packets.push(packet);
    }
}
