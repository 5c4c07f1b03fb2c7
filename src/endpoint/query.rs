//! What a request may choose: how long, which of our own events, and how often.

use crate::error::{Error, Quoted};
use crate::event;
use crate::options::{self, Options};
use crate::sampler::run::Engine;
use std::time::Duration;

const MAX_SECONDS: u32 = 3600;
const KEYS: [&str; 4] = ["seconds", "event", "freq", "interval"];

pub struct Query {
    pub options: Options,
    pub duration: Duration,
    pub has_chosen_rate: bool,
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
    let mut options = event.map_or_else(|| Ok(defaults.clone()), |event| for_event(event, defaults))?;
    match (frequency, interval) {
        (Some(_), Some(_)) => {
            return Err(Error::invalid("freq and interval both set the sampling rate; give only one"));
        }
        (Some(value), None) => options.set("freq", value.as_bytes())?,
        (None, Some(value)) => options.set("interval", value.as_bytes())?,
        (None, None) => {}
    }
    let duration = seconds.map_or(Ok(Duration::from_secs(default_seconds.into())), duration)?;
    Ok(Query { options, duration, has_chosen_rate: frequency.or(interval).is_some() })
}

fn duration(text: &str) -> Result<Duration, Error> {
    let seconds = text.parse().ok().filter(|&seconds| seconds > 0.0 && seconds <= f64::from(MAX_SECONDS));
    seconds.map(Duration::from_secs_f64).ok_or_else(|| {
        let text = Quoted(text.as_bytes());
        Error::invalid(format!("seconds cannot be {text}; give more than 0, and up to {MAX_SECONDS}"))
    })
}

/// The endpoint's options are for its own event, so another gets only those that suit it.
fn for_event(name: &str, defaults: &Options) -> Result<Options, Error> {
    let is = |one: &str, other: &str| one.eq_ignore_ascii_case(other);
    if name == defaults.event || event::is_built_in(&defaults.event) && is(name, &defaults.event) {
        return Ok(defaults.clone());
    }
    if !event::is_built_in(name) {
        return Err(Error::invalid(format!(
            "a request cannot sample {}; ask for cpu, wall, a counter such as page-faults, or a sized function such as malloc",
            Quoted(name.as_bytes())
        )));
    }
    let is_time = |name: &str| is(name, "cpu") || is(name, "wall");
    let engine = match defaults.engine {
        // For wall time, both would end the host's waits early.
        Engine::Thread => Engine::Auto,
        Engine::Timer if is(name, "wall") => Engine::Auto,
        engine => engine,
    };
    let interval = defaults.interval.filter(|_| is_time(name) && is_time(&defaults.event));
    Ok(Options { event: name.into(), engine, interval, depth: defaults.depth, ..Options::default() })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn options(defaults: &str, query: &str) -> Options {
        parse(query, &Options::parse(defaults.as_bytes()).unwrap(), 30).unwrap().options
    }

    #[test]
    fn a_request_cannot_have_sleepers_signalled() {
        assert_eq!(options("engine=timer", "event=cpu").engine, Engine::Timer);
        assert_eq!(options("engine=timer", "event=WALL").engine, Engine::Auto);
    }

    #[test]
    fn a_rate_carries_over_only_between_times() {
        assert_eq!(options("freq=500", "event=wall").period_ns(), Ok(2_000_000));
        assert_eq!(options("freq=500", "freq=1%30&freq=7&debug=1").period_ns(), Ok(100_000_000));
        assert_eq!(options("freq=500", "event=malloc").interval, None);
    }
}
