//! Recordings that listen in on the running profile, or on one of their own while there is none.

use super::control::{self, Plan, Sampling};
use super::{Failure, Manner, other_copy, prepare, thread_life};
use crate::error::{Error, Quoted};
use crate::event;
use crate::options::{Options, Schedule};
use crate::sampler::feed;
use crate::sampler::os::Errno;
use crate::sampler::os::clock::Clock;
use crate::sampler::run::{Measure, Settings, Shape, Weight};
use crate::sampler::totals::TOTALS;
use std::collections::HashMap;

/// 32 MB. The samples of further stacks count as lost.
const MAX_WORDS: usize = 4 << 20;
const ENTRY_WORDS: usize = 8;

/// Has threads and handlers set up from now on, as during a profile. A run can then begin at any moment,
/// with no signal of ours on a stack of the host's. `feed::set_expected` ends that.
pub fn expect() -> Result<(), Error> {
    control::stand_by(prepare()?).map_err(|failure| failure.into_error(b""))?;
    thread_life::remember_caller();
    Ok(())
}

pub struct Recording {
    /// The event's name.
    pub metric: String,
    /// Of the run that it listened to, which may not have the interval that it asked for.
    pub shape: Shape,
    /// Since 1970.
    pub started_ns: u64,
    pub duration_ns: u64,
    /// Frames, leaf first, and then the words of `output::trace_end`.
    pub traces: HashMap<Box<[u64]>, Weight>,
    pub lost_samples: u64,
}

struct Tap {
    settings: Settings,
    began_ns: u64,
    words: usize,
    /// Or why it could not go on.
    recording: Result<Recording, Error>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct TapId(u64);

/// A process has one, which a service thread owns. It never touches the profile's file, so while the
/// program has a profile, another thread calls `control::catch_up` before each `open` and `close`.
#[derive(Default)]
pub struct Taps {
    open: HashMap<TapId, Tap>,
    opened: u64,
    /// The run that they listen to, and the samples that it had missed at the last pump.
    run: Option<(u32, u64)>,
    dropped: u64,
}

/// Has a run of this event feed us.
fn connect(settings: &Settings, metric: &str) -> Result<Sampling, Error> {
    if other_copy::is_running() {
        return Err(Failure::AlreadyRunning.into_error(b""));
    }
    let (manner, schedule) = (Manner::PLAIN, Schedule::NONE);
    let plan = Plan {
        settings: *settings,
        metric,
        pattern: &[],
        prefix_length: 0,
        manner,
        host: prepare()?,
        schedule,
    };
    let sampling = control::serve(&plan).map_err(|failure| match failure {
        Failure::Event(cause) => event::explain(cause.0, &settings.counting, metric),
        _ => failure.into_error(b""),
    })?;
    if sampling.metric.as_bytes() != metric.as_bytes() {
        let running = Quoted(sampling.metric.as_bytes());
        let message = format!(
            "a profile of {running} is running, and a process samples one event at a time; ask for that, or ask later"
        );
        return Err(Error::new(libc::EBUSY, message));
    }
    Ok(sampling)
}

impl Taps {
    /// How often to call `pump` while any is open.
    pub const PUMP_EVERY_NS: u64 = 10_000_000;

    pub fn is_empty(&self) -> bool {
        self.open.is_empty()
    }

    /// EBUSY if another event is being sampled.
    pub fn open(&mut self, options: &Options) -> Result<TapId, Error> {
        let (settings, metric) = event::settings(options)?;
        if settings.counting.has_kernel_frames() {
            prepare::add_kernel();
        }
        // The waits so far are for the other taps.
        control::catch_up_if_serving();
        self.pump();
        let sampling = connect(&settings, &metric)?;
        if self.run.is_none_or(|(epoch, _)| epoch != sampling.epoch) {
            self.run = Some((sampling.epoch, TOTALS.missed.get()));
        }
        let recording = Recording {
            metric,
            shape: sampling.shape,
            started_ns: Clock::REALTIME.now_ns(),
            duration_ns: 0,
            traces: HashMap::new(),
            lost_samples: 0,
        };
        self.opened += 1;
        let tap = Tap { settings, began_ns: Clock::MONOTONIC.now_ns(), words: 0, recording: Ok(recording) };
        self.open.insert(TapId(self.opened), tap);
        Ok(TapId(self.opened))
    }

    /// Takes the new samples, and follows the program if it has started or stopped a profile of its own.
    pub fn pump(&mut self) {
        self.drain();
        let mut live =
            self.open.values().filter_map(|tap| Some((&tap.settings, tap.recording.as_ref().ok()?)));
        if let Some((settings, recording)) = live.next().filter(|_| !feed::is_on()) {
            let error = match connect(settings, &recording.metric) {
                Ok(sampling) if sampling.shape.unit == recording.shape.unit => {
                    return self.run = Some((sampling.epoch, TOTALS.missed.get()));
                }
                Ok(_) => Error::new(libc::EBUSY, "the program has begun to count in another unit; ask again"),
                Err(error) => error,
            };
            self.open.values_mut().for_each(|tap| tap.recording = Err(error.clone()));
        }
    }

    /// If so, it gains nothing more, and `close` says why.
    pub fn has_failed(&self, id: TapId) -> bool {
        self.open.get(&id).is_none_or(|tap| tap.recording.is_err())
    }

    /// Its Java frames have their names after `jvm::settle`.
    pub fn close(&mut self, id: TapId) -> Result<Recording, Error> {
        control::catch_up_if_serving();
        self.drain();
        let refusal = Errno(TOTALS.refusal.get() as i32);
        let tap = self.open.remove(&id).ok_or_else(|| Failure::NotRunning.into_error(b""))?;
        if self.open.is_empty() {
            self.run = None;
            control::stop_serving();
        }
        let duration_ns = Clock::MONOTONIC.now_ns() - tap.began_ns;
        let recording = Recording { duration_ns, ..tap.recording? };
        match recording.shape.measure {
            _ if refusal.0 == 0 || !recording.traces.is_empty() => Ok(recording),
            Measure::Cpu => Ok(recording),
            Measure::Wall => Err(Failure::Watcher(refusal).into_error(b"")),
            Measure::Events => Err(Failure::Refused(refusal).into_error(b"")),
        }
    }

    fn drain(&mut self) {
        feed::drain(|trace, weight| self.open.values_mut().for_each(|tap| tap.add(trace, weight)));
        let dropped = feed::DROPPED.get();
        let mut lost = dropped - std::mem::replace(&mut self.dropped, dropped);
        if let Some((_, missed)) = self.run.as_mut().filter(|_| feed::is_on()) {
            let now = TOTALS.missed.get();
            lost += now.saturating_sub(std::mem::replace(missed, now));
        }
        self.open
            .values_mut()
            .flat_map(|tap| &mut tap.recording)
            .for_each(|recording| recording.lost_samples += lost);
    }
}

impl Drop for Taps {
    fn drop(&mut self) {
        if !self.open.is_empty() {
            control::stop_serving();
        }
    }
}

impl Tap {
    fn add(&mut self, trace: &[u64], weight: Weight) {
        let Ok(recording) = &mut self.recording else { return };
        if let Some(total) = recording.traces.get_mut(trace) {
            *total = total.plus(weight);
        } else if self.words < MAX_WORDS {
            self.words += trace.len() + ENTRY_WORDS;
            recording.traces.insert(trace.into(), weight);
        } else {
            recording.lost_samples += weight.samples;
        }
    }
}
