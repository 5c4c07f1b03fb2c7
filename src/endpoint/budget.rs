//! What a client may cost the host if it could be any user of the machine: a few percent of its time.

use super::response::{Response, Status};
use crate::base::os::clock::Clock;
use crate::error::Quoted;
use crate::event;
use crate::options::{Interval, Options};
use std::ops::RangeInclusive;
use std::time::{Duration, Instant};

const MAX_FREQUENCY: u64 = 1000;
const LEAST_PERIOD_NS: u64 = 1_000_000_000 / MAX_FREQUENCY;
/// A counter's interval is at least this, and so many times its default.
const LEAST_COUNT: u64 = 1000;
const TIMES_DEFAULT: u64 = 10;

/// Starting and stopping cost more the more threads there are. Starts are this many times that cost apart.
const PAUSE_PER_WORK: u32 = 40;
const PAUSES: RangeInclusive<Duration> = Duration::from_millis(50)..=Duration::from_secs(2);

/// When events last started, and the server's CPU time then. Only the server has one.
#[derive(Default)]
pub struct Pace(Option<(Instant, u64)>);

impl Pace {
    /// Takes a turn to start events, or returns how long to wait for one.
    pub fn take_turn(&mut self) -> Result<(), Duration> {
        let cpu_ns = Clock::THREAD.now_ns();
        if let Some((began, earlier_ns)) = self.0 {
            let pause = Duration::from_nanos(cpu_ns - earlier_ns) * PAUSE_PER_WORK;
            pause.clamp(*PAUSES.start(), *PAUSES.end()).checked_sub(began.elapsed()).map_or(Ok(()), Err)?;
        }
        self.0 = Some((Instant::now(), cpu_ns));
        Ok(())
    }
}

/// For one event. A rate that the request did not choose is lowered to fit. Anything else that does not fit is refused.
pub fn fit(mut options: Options, has_chosen_rate: bool) -> Result<Options, Response> {
    let refusal = |cause: std::fmt::Arguments| {
        let message = format!("{cause}, or give the endpoint a token_file or a Unix socket");
        Response::error(Status::FORBIDDEN, message)
    };
    let name = Quoted(options.event.as_bytes());
    let is_time = event::table::is_time(&options.event);
    let (least, is_too_often, remedy) = match (is_time, event::default_count(&options.event)) {
        (true, _) => {
            let remedy = format!("a freq of {MAX_FREQUENCY} or less");
            (Interval::Nanoseconds(LEAST_PERIOD_NS), options.period_ns()? < LEAST_PERIOD_NS, remedy)
        }
        (false, Some(default)) => {
            let least = LEAST_COUNT.max(TIMES_DEFAULT * default);
            let is_too_often =
                options.interval.is_none_or(|it| matches!(it, Interval::Count(count) if count < least));
            (Interval::Count(least), is_too_often, format!("an interval of {least} or more"))
        }
        (false, None) => {
            return Err(refusal(format_args!(
                "any user of this machine may ask here, and {name} would stop the program each time; ask for cpu, wall or a counter"
            )));
        }
    };
    if is_too_often && has_chosen_rate {
        return Err(refusal(format_args!(
            "any user of this machine may ask here, and that rate would slow the program; ask for {remedy}"
        )));
    }
    if is_too_often {
        options.interval = Some(least);
    }
    Ok(options)
}
