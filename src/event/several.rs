//! Shares one set of options among several events.

use super::counters::Countable;
use super::resolve::split_category;
use super::table::{self, Kind, is_time};
use crate::base::event::{Engine, MAX_EVENTS};
use crate::error::{Error, Quoted};
use crate::options::{Options, Space, split_events};

fn kind_of(name: &str) -> Option<Kind> {
    table::find(name).map(|row| row.kind)
}

fn is_wall(name: &str) -> bool {
    kind_of(name) == Some(Kind::WallTime)
}

fn is_call(name: &str) -> bool {
    match (kind_of(name), split_category(name)) {
        (Some(kind), _) => matches!(kind, Kind::Sized(_)),
        (None, Some((category, rest))) => category == "mem" && rest.to_lowercase().ends_with(":x"),
        (None, None) => Countable::raw(name).is_none(),
    }
}

/// The options of each event. An option goes to the events that it suits. If it suits none, all get it, and refuse it.
pub fn split(options: &Options) -> Result<Vec<Options>, Error> {
    if !options.has_several_events() {
        return Ok(vec![options.clone()]);
    }
    let mut names = Vec::new();
    for name in split_events(&options.event).map(|name| table::find(name).map_or(name, |row| row.name)) {
        if name.is_empty() {
            let list = Quoted(options.event.as_bytes());
            return Err(Error::invalid(format!(
                "event {list} has an empty name; join names as in cpu+page-faults"
            )));
        }
        if !names.contains(&name) {
            names.push(name);
        }
        if names.len() > MAX_EVENTS {
            return Err(Error::invalid(format!("a profile holds up to {MAX_EVENTS} events; give fewer")));
        }
    }
    let for_event = |&name: &&str| {
        let gets = |suits: &dyn Fn(&str) -> bool| suits(name) || !names.iter().any(|other| suits(other));
        let mut intervals: Vec<_> = options.interval.into_iter().chain(options.earlier_interval).collect();
        intervals.retain(|interval| gets(&|name| is_time(name) == interval.is_time()));
        // One that suits no event comes first.
        intervals.sort_by_key(|interval| interval.is_time() == is_time(name));
        Options {
            event: name.into(),
            interval: intervals.first().copied(),
            earlier_interval: None,
            engine: if options.engine != Engine::Thread || gets(&is_wall) {
                options.engine
            } else {
                Engine::Auto
            },
            space: if gets(&|name| !is_wall(name) && !is_call(name)) { options.space } else { Space::User },
            argument: options.argument.filter(|_| gets(&is_call)),
            ..options.clone()
        }
    };
    Ok(names.iter().map(for_event).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::options::Interval::{Count, Nanoseconds};

    fn each<T>(text: &str, field: fn(Options) -> T) -> Vec<T> {
        split(&Options::parse(text.as_bytes()).unwrap()).unwrap().into_iter().map(field).collect()
    }

    #[test]
    fn an_option_goes_to_the_events_that_it_suits() {
        let (time, count) = (Some(Nanoseconds(1_000_000)), Some(Count(7)));
        assert_eq!(each("event=cpu+page-faults,freq=1000", |it| it.interval), [time, None]);
        assert_eq!(each("interval=7,event=cpu+f+wall,freq=1000", |it| it.interval), [time, count, time]);
        assert_eq!(
            each("event=cpu+f+mem:x:w+mem:f:x+r1,arg=2", |it| it.argument),
            [None, Some(2), None, Some(2), None]
        );
        assert_eq!(
            each("event=wall+cpu+malloc,space=both", |it| it.space),
            [Space::User, Space::Both, Space::User]
        );
        assert_eq!(each("event=cpu+wall,engine=thread", |it| it.engine), [Engine::Auto, Engine::Thread]);
        assert_eq!(each("event=CPU + page-faults+cpu", |it| it.event), ["cpu", "page-faults"]);
    }

    #[test]
    fn an_option_that_suits_none_is_left_to_be_refused() {
        assert_eq!(each("event=cpu+wall,interval=7,freq=1000", |it| it.interval), [Some(Count(7)); 2]);
        assert_eq!(each("event=cpu+wall,arg=1", |it| it.argument), [Some(1); 2]);
    }
}
