//! Recordings that listen in on the running profile, or on one of their own while there is none.

use super::control::{self, Plan, Sampling};
use super::{Failure, Manner, other_copy, prepare, thread_life};
use crate::base::os::Errno;
use crate::base::os::clock::Clock;
use crate::error::{Error, Quoted};
use crate::event;
use crate::options::{Options, Schedule};
use crate::sampler::feed;
use crate::sampler::run::{Measure, Settings, Shape, Weight};
use crate::sampler::threads::fallibly;
use crate::sampler::totals::TOTALS;
use std::collections::HashMap;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// For the stacks of all recordings. One may have half. The samples of further stacks count as lost.
const BUDGET_BYTES: usize = 64 << 20;
const ENTRY_BYTES: usize = 64;

/// Only the owner of the taps adds to it.
static SPENT_BYTES: AtomicUsize = AtomicUsize::new(0);

/// A recording's part of the budget, until it is dropped.
#[derive(Default)]
pub struct Share(usize);

impl Share {
    pub fn bytes(&self) -> usize {
        self.0
    }

    fn grow(&mut self, bytes: usize) -> Option<()> {
        (self.0 + bytes <= BUDGET_BYTES / 2 && SPENT_BYTES.load(Relaxed) + bytes <= BUDGET_BYTES).then(|| {
            SPENT_BYTES.fetch_add(bytes, Relaxed);
            self.0 += bytes;
        })
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        SPENT_BYTES.fetch_sub(self.0, Relaxed);
    }
}

/// For a new child, to which the recordings' threads did not come along.
pub fn forget_recordings() {
    SPENT_BYTES.store(0, Relaxed);
}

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
    pub share: Share,
}

struct Tap {
    settings: Settings,
    began_ns: u64,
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
        may_hang: false,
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
            share: Share::default(),
        };
        self.opened += 1;
        let tap = Tap { settings, began_ns: Clock::MONOTONIC.now_ns(), recording: Ok(recording) };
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
        } else if recording.insert(trace, weight).is_none() {
            recording.lost_samples += weight.samples;
        }
    }
}

impl Recording {
    /// None if the budget or the memory has run out.
    fn insert(&mut self, trace: &[u64], weight: Weight) -> Option<()> {
        let mut copy = Vec::new();
        fallibly(|| copy.try_reserve_exact(trace.len()).and_then(|()| self.traces.try_reserve(1))).ok()?;
        self.share.grow(size_of_val(trace) + ENTRY_BYTES)?;
        copy.extend_from_slice(trace);
        self.traces.insert(copy.into_boxed_slice(), weight);
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn recordings_have_one_budget() {
        let [mut first, mut second, mut third] = [(); 3].map(|()| Share::default());
        assert_eq!((first.grow(BUDGET_BYTES / 2), first.grow(1)), (Some(()), None));
        assert_eq!((second.grow(BUDGET_BYTES / 2), third.grow(1)), (Some(()), None));
        drop(first);
        assert_eq!(third.grow(1), Some(()));
    }
}
