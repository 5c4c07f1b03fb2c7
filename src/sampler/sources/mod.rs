//! What signals a thread for an event, and how many samples a signal stands for. Each trigger has a file here.

mod counter;
mod cpu_account;
mod cpu_clock;
mod fine_timer;
mod handles;
mod in_step;
mod phase;
pub mod preopened;
mod wall_timer;

pub use counter::CounterSource;
pub use cpu_clock::{ClockSignal, CpuClock};
pub use fine_timer::FineTimer;
pub use handles::{Handles, Wiring, start_signalling};
pub use in_step::{LONG_BURST_TICKS, TickPattern, WakePhases};
pub use phase::{random_up_to, tick_ns};
pub use wall_timer::WallTimer;

use super::events::ActiveEvent;
use crate::base::event::Trigger;

/// A thread's own state for one event. All zeros is `None`.
#[repr(u8)]
pub enum Source {
    #[expect(dead_code, reason = "a record begins as zeros")]
    None = 0,
    Cpu(CpuClock),
    Wall(WallTimer),
    Counter(CounterSource),
}

impl Source {
    pub fn new(event: &ActiveEvent) -> Self {
        match event.trigger() {
            Trigger::CpuClock | Trigger::WallClock => {
                Self::Cpu(CpuClock::new(event.period_ns(), event.engine()))
            }
            Trigger::WallTimer => Self::Wall(WallTimer::new(event.period_ns())),
            Trigger::Counter => Self::Counter(CounterSource::default()),
        }
    }

    /// The handles are empty.
    pub fn start(&mut self, event: &ActiveEvent, handles: &Handles, wiring: Wiring) {
        match self {
            Self::None => {}
            Self::Cpu(clock) => clock.start(handles, wiring, event.totals()),
            Self::Wall(timer) => timer.start(event, handles, wiring),
            Self::Counter(counter) => counter.start(event, handles, wiring),
        }
    }

    /// Whether it has to be started again, now that the thread has others.
    pub fn needs_restart_for(&self, wiring: Wiring) -> bool {
        wiring.is_shared && matches!(self, Self::Cpu(clock) if !clock.has_records())
    }
}
