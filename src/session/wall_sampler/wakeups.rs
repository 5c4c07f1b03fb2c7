//! Tells a thread that has been woken, and waits for a CPU, from one that was preempted.
//!
//! The kernel calls both running, and shows the registers of neither. But it counts the two kinds of switch, and a
//! woken thread's stack is still that of the call in which it slept.

use crate::base::os::process;

const SITES: usize = 8;

/// Where a thread was seen asleep. All zeros is none.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Site {
    pub pc: u64,
    pub sp: u64,
    /// A hash of its native frames.
    pub stack: u64,
}

/// Why a thread left its CPU.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Departure {
    Slept,
    Preempted,
    /// It has done both since it was last asked.
    Either,
}

/// All zeros is valid. It is part of one `Observed`.
#[derive(Clone, Copy)]
pub struct Wakeups {
    /// The latest first.
    sites: [Site; SITES],
    /// The switches that have been accounted for.
    voluntary: u64,
    involuntary: u64,
}

impl Wakeups {
    pub const NONE: Self =
        Self { sites: [Site { pc: 0, sp: 0, stack: 0 }; SITES], voluntary: 0, involuntary: 0 };

    /// For each sleep that is seen.
    pub fn note_sleep(&mut self, site: Site) {
        let place = self.sites.iter().position(|&other| other == site).unwrap_or(SITES - 1);
        self.sites[..=place].rotate_right(1);
        (self.sites[0], self.voluntary) = (site, self.voluntary + 1);
    }

    pub fn sites(self) -> impl Iterator<Item = Site> {
        self.sites.into_iter().filter(|site| site.pc != 0)
    }

    /// For a thread that is runnable and off the CPU, and has run since it was last seen.
    pub fn departure(&mut self, tid: i32) -> Departure {
        let Some([voluntary, involuntary]) = process::context_switches(tid) else { return Departure::Either };
        let changes = (voluntary > self.voluntary, involuntary > self.involuntary);
        (self.voluntary, self.involuntary) = (voluntary, involuntary);
        match changes {
            (false, _) => Departure::Preempted,
            (true, false) => Departure::Slept,
            (true, true) => Departure::Either,
        }
    }
}
