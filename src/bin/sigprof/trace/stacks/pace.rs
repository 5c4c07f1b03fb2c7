//! Many events share the time of one timing packet. This spreads them up to the next, by their instructions.

use crate::trace::event::{Event, Kind};
use anyhow::Result;

/// Past this, events keep the time that they have.
const MAX_HELD: usize = 1 << 14;

/// For one thread.
#[derive(Default)]
pub struct Pace {
    /// They have the same time.
    held: Vec<Event>,
    /// A thread that moves between CPUs may seem to go back a little.
    latest_ns: u64,
}

impl Pace {
    pub fn add(&mut self, mut event: Event, take: impl FnMut(Event) -> Result<()>) -> Result<()> {
        event.time_ns = event.time_ns.max(self.latest_ns);
        let span_ns = event.time_ns - std::mem::replace(&mut self.latest_ns, event.time_ns);
        if span_ns != 0 || self.held.len() == MAX_HELD {
            // Otherwise the time has passed outside the trace.
            let has_run = !matches!(event.kind, Kind::Start { .. } | Kind::Error);
            let later = self.held.get_mut(1..).filter(|_| has_run).unwrap_or_default();
            let total = later.iter().map(|held| held.instructions).sum::<u64>() + event.instructions;
            let mut done = 0;
            for held in later {
                done += held.instructions;
                held.time_ns += (u128::from(span_ns) * u128::from(done) / u128::from(total.max(1))) as u64;
            }
            if event.kind == Kind::Error {
                event.time_ns -= span_ns;
                self.held.push(event);
                return self.flush(take);
            }
            self.flush(take)?;
        }
        self.held.push(event);
        Ok(())
    }

    pub fn flush(&mut self, take: impl FnMut(Event) -> Result<()>) -> Result<()> {
        self.held.drain(..).try_for_each(take)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paced(events: &[(Kind, u64, u64)]) -> Vec<u64> {
        let (mut pace, mut times) = (Pace::default(), Vec::new());
        let mut note = |event: Event| {
            times.push(event.time_ns);
            Ok(())
        };
        for &(kind, time_ns, instructions) in events {
            let task = Default::default();
            let event = Event { kind, task, time_ns, address: 0, function: 0, is_entry: false, instructions };
            pace.add(event, &mut note).unwrap();
        }
        pace.flush(note).unwrap();
        times
    }

    #[test]
    fn time_is_shared_by_instructions_and_not_if_it_passed_outside_the_trace() {
        let (start, step) = (Kind::Start { life: 0 }, Kind::Return);
        let events =
            [(start, 100, 0), (step, 100, 1), (step, 100, 6), (step, 200, 3), (Kind::Syscall, 200, 5)];
        assert_eq!(paced(&events), [100, 110, 170, 200, 200]);
        let events = [(Kind::Syscall, 100, 1), (start, 900, 0), (step, 900, 2), (Kind::Error, 5000, 2)];
        assert_eq!(paced(&events), [100, 900, 900, 900]);
        let events = [(start, 100, 0), (Kind::Syscall, 100, 9), (start, 100, 0), (step, 200, 1)];
        assert_eq!(paced(&events), [100, 190, 190, 200]);
    }
}
