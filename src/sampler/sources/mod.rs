//! What signals a thread for an event, and how many samples a signal stands for. Each trigger has a file here.

mod counter;
mod cpu_account;
mod cpu_clock;
mod fault_ticks;
mod fine_timer;
mod gvisor_clock;
mod handles;
mod in_step;
pub mod lifetimes;
mod phase;
pub mod preopened;
mod stride;
mod wall_timer;

pub use crate::base::os::clock::tick_ns;
pub use counter::CounterSource;
pub use cpu_clock::{ClockSignal, CpuClock};
pub use fine_timer::FineTimer;
pub use gvisor_clock::GvisorClock;
pub use handles::{Handles, Wiring, start_signalling};
pub use in_step::{LONG_BURST_TICKS, TickPattern, WakePhases};
pub use phase::random_up_to;
pub use wall_timer::WallTimer;

use super::events::ActiveEvent;
use super::totals::Totals;
use crate::base::event::Trigger;
use crate::base::os::clock::is_gvisor;

/// A thread's own state for one event. All zeros is `None`.
#[repr(u8)]
pub enum Source {
    #[expect(dead_code, reason = "a record begins as zeros")]
    None = 0,
    Cpu(CpuClock),
    Gvisor(GvisorClock),
    Wall(WallTimer),
    Counter(CounterSource),
}

impl Source {
    /// `lifetime_ns` is the guess of `lifetimes` for a thread that is starting, or 0.
    pub fn new(event: &ActiveEvent, lifetime_ns: u64) -> Self {
        let clock = |lifetime_ns| Self::Cpu(CpuClock::new(event.period_ns(), event.engine(), lifetime_ns));
        let has_perf = |totals: &Totals| totals.perf_starts.get() != 0 && totals.timer_starts.get() == 0;
        match event.trigger() {
            Trigger::CpuClock | Trigger::WallClock if is_gvisor() => {
                Self::Gvisor(GvisorClock::new(event.period_ns()))
            }
            Trigger::CpuClock if event.totals().is_some_and(has_perf) => clock(lifetime_ns),
            Trigger::CpuClock | Trigger::WallClock => clock(0),
            Trigger::WallTimer => Self::Wall(WallTimer::new(event.period_ns())),
            Trigger::Counter => Self::Counter(CounterSource::default()),
        }
    }

    /// The handles are empty.
    pub fn start(&mut self, event: &ActiveEvent, handles: &Handles, wiring: Wiring) {
        match self {
            Self::None => {}
            Self::Cpu(clock) => clock.start(handles, wiring, event.totals()),
            Self::Gvisor(clock) => clock.start(event, handles, wiring),
            Self::Wall(timer) => timer.start(event, handles, wiring),
            Self::Counter(counter) => counter.start(event, handles, wiring),
        }
    }

    /// Whether it has to be started again, now that the thread has others.
    pub fn needs_restart_for(&self, wiring: Wiring) -> bool {
        wiring.is_shared && matches!(self, Self::Cpu(clock) if !clock.has_records())
    }
}
