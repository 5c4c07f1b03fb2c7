//! What a request may choose: how long, which of our own events, and how often.

use crate::base::event::Engine;
use crate::error::{Error, Quoted};
use crate::event::{self, table};
use crate::options::{self, Options};
use std::time::Duration;

const MAX_SECONDS: u32 = 3600;
const KEYS: [&str; 4] = ["seconds", "event", "freq", "interval"];

pub struct Query {
    /// The options of each event, with whether the request chose its rate.
    pub events: Vec<(Options, bool)>,
    pub duration: Duration,
}

/// As in Go, a key's first value counts, and other servers' keys are ignored.
pub fn parse(query: &str, defaults: &Options, default_seconds: u32) -> Result<Query, Error> {
    let pairs: Vec<_> = form_urlencoded::parse(query.as_bytes()).collect();
    if let Some((key, _)) =
        pairs.iter().find(|(key, _)| !KEYS.contains(&&**key) && options::is_key(key.as_bytes()))
    {
        return Err(Error::invalid(format!(
            "a request cannot set {}; it takes seconds, event, and freq or interval",
            Quoted(key.as_bytes())
        )));
    }
    let [seconds, event, frequency, interval] = KEYS.map(|wanted| {
        let value = pairs.iter().find(|(key, _)| key == wanted).map(|(_, value)| value.trim());
        value.filter(|value| !value.is_empty())
    });
    // A query's `+` arrives as a space, and only the endpoint's own event can have one in its name.
    let names = event
        .filter(|&names| names != defaults.event)
        .map(|names| Vec::from_iter(names.split_whitespace()).join("+"));
    let mut chosen = Options { event: names.unwrap_or_else(|| defaults.event.clone()), ..Options::default() };
    for (key, value) in [("freq", frequency), ("interval", interval)] {
        value.map_or(Ok(()), |value| chosen.set(key, value.as_bytes()))?;
    }
    if frequency.and(interval).is_some() {
        chosen.check_both_rates()?;
    }
    let own_events = event::split(defaults)?;
    let with_rate = |Options { event, interval, .. }| {
        let options = for_event(&event, &own_events)?;
        Ok((Options { interval: interval.or(options.interval), ..options }, interval.is_some()))
    };
    let events = event::split(&chosen)?.into_iter().map(with_rate).collect::<Result<_, Error>>()?;
    let duration = seconds.map_or(Ok(Duration::from_secs(default_seconds.into())), duration)?;
    Ok(Query { events, duration })
}

/// For the heap and locks, which take nothing else.
pub fn seconds(query: &str) -> Result<Option<Duration>, Error> {
    let value =
        form_urlencoded::parse(query.as_bytes()).find(|(key, _)| key == "seconds").map(|(_, value)| value);
    value.as_deref().map(str::trim).filter(|value| !value.is_empty()).map(duration).transpose()
}

fn duration(text: &str) -> Result<Duration, Error> {
    let seconds = text.parse().ok().filter(|&seconds| seconds > 0.0 && seconds <= f64::from(MAX_SECONDS));
    seconds.map(Duration::from_secs_f64).ok_or_else(|| {
        let text = Quoted(text.as_bytes());
        Error::invalid(format!("seconds cannot be {text}; give more than 0, and up to {MAX_SECONDS}"))
    })
}

/// The endpoint's options are for its own events, so another gets only those that suit it.
fn for_event(name: &str, own_events: &[Options]) -> Result<Options, Error> {
    let row = table::find(name);
    let is_same = |own: &&Options| {
        own.event == name || table::find(&own.event).zip(row).is_some_and(|(a, b)| a.name == b.name)
    };
    if let Some(own) = own_events.iter().find(is_same) {
        return Ok(own.clone());
    }
    let Some(row) = row else {
        return Err(Error::invalid(format!(
            "a request cannot sample {}; ask for cpu, wall, a counter such as page-faults, or a sized function such as malloc",
            Quoted(name.as_bytes())
        )));
    };
    let engine = match own_events[0].engine {
        // For wall time, both would end the host's waits early.
        Engine::Thread => Engine::Auto,
        Engine::Timer if row.kind == table::Kind::WallTime => Engine::Auto,
        engine => engine,
    };
    let own_time = own_events.iter().find(|own| table::is_time(&own.event));
    let interval = own_time.and_then(|own| own.interval).filter(|_| row.kind.is_time());
    Ok(Options { event: name.into(), engine, interval, depth: own_events[0].depth, ..Options::default() })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn options(defaults: &str, query: &str) -> Options {
        parse(query, &Options::parse(defaults.as_bytes()).unwrap(), 30).unwrap().events.remove(0).0
    }

    #[test]
    fn a_request_cannot_have_sleepers_signalled() {
        assert_eq!(options("engine=timer", "event=cpu").engine, Engine::Timer);
        assert_eq!(options("engine=timer", "event=WALL").engine, Engine::Auto);
    }

    #[test]
    fn events_are_joined_by_a_plus_however_it_is_written() {
        let defaults = Options::parse(b"event=f(int\\, int)+page-faults,interval=9").unwrap();
        for query in ["event=cpu+page-faults&freq=50", "event=cpu%2Bpage-faults&freq=50"] {
            let events = parse(query, &defaults, 30).unwrap().events;
            let found =
                Vec::from_iter(events.iter().map(|(it, has_chosen)| (&*it.event, it.interval, *has_chosen)));
            let (time, count) = (options::Interval::Nanoseconds(20_000_000), options::Interval::Count(9));
            assert_eq!(found, [("cpu", Some(time), true), ("page-faults", Some(count), false)]);
        }
        assert_eq!(parse("", &defaults, 30).unwrap().events[0].0.event, "f(int, int)");
    }

    #[test]
    fn a_rate_carries_over_only_between_times() {
        assert_eq!(options("freq=500", "event=wall").period_ns(), Ok(2_000_000));
        assert_eq!(options("freq=500", "freq=1%30&freq=7&debug=1").period_ns(), Ok(100_000_000));
        assert_eq!(options("freq=500", "event=malloc").interval, None);
    }
}
