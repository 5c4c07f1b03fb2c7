//! Many events share the time of one timing packet. This spreads them up to the next, by their instructions.

use crate::trace::event::{Event, Kind};
use anyhow::Result;

/// Past this, events keep the time that they have.
const MAX_HELD: usize = 1 << 16;

/// For one thread.
#[derive(Default)]
pub struct Pace {
    /// They have the same time, and the trace stayed on between them.
    held: Vec<Event>,
    /// A thread that moves between CPUs may seem to go back a little.
    latest_ns: u64,
}

impl Pace {
    pub fn add(&mut self, mut event: Event, mut take: impl FnMut(Event) -> Result<()>) -> Result<()> {
        event.time_ns = event.time_ns.max(self.latest_ns);
        let span_ns = event.time_ns - std::mem::replace(&mut self.latest_ns, event.time_ns);
        if span_ns != 0 && !self.held.is_empty() {
            let later = self.held[1..].iter().map(|held| held.instructions);
            let (total, mut done) = ((later.sum::<u64>() + event.instructions).max(1), 0);
            // What follows a gap may be long after it.
            let span_ns = if event.kind == Kind::Error { 0 } else { span_ns };
            for held in &mut self.held[1..] {
                done += held.instructions;
                held.time_ns += (u128::from(span_ns) * u128::from(done) / u128::from(total)) as u64;
            }
            if event.kind == Kind::Error {
                event.time_ns = self.held[0].time_ns;
            }
            self.held.drain(..).try_for_each(&mut take)?;
        }
        self.held.push(event);
        if matches!(event.kind, Kind::End { .. } | Kind::Syscall | Kind::Error) {
            std::mem::take(&mut self.held).into_iter().try_for_each(take)
        } else if self.held.len() >= MAX_HELD {
            self.held.drain(..).try_for_each(take)
        } else {
            Ok(())
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn paced(events: &[(Kind, u64, u64)]) -> Vec<u64> {
        let (mut pace, mut times) = (Pace::default(), Vec::new());
        for &(kind, time_ns, instructions) in events {
            let task = Default::default();
            let event = Event { kind, task, time_ns, address: 0, function: 0, is_entry: false, instructions };
            let note = |event: Event| {
                times.push(event.time_ns);
                Ok(())
            };
            pace.add(event, note).unwrap();
        }
        times
    }

    #[test]
    fn time_is_shared_by_instructions_and_never_across_a_pause_or_a_gap() {
        let (start, step) = (Kind::Start { life: 0 }, Kind::Return);
        let events =
            [(start, 100, 0), (step, 100, 1), (step, 100, 6), (step, 200, 3), (Kind::Syscall, 200, 5)];
        assert_eq!(paced(&events), [100, 110, 170, 200, 200]);
        let events = [(Kind::Syscall, 100, 1), (start, 900, 0), (step, 900, 2), (Kind::Error, 5000, 2)];
        assert_eq!(paced(&events), [100, 900, 900, 900]);
    }
}
