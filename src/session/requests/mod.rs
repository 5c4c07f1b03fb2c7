//! The endpoint's requests. They share one recorder, which a thread of ours drains into a recording for each.

mod recording;
mod subscription;

pub use recording::{RecordedEvent, Recording};

use super::failure::Failure;
use super::prepare::{self, prepare};
use super::quiet::wait_briefly;
use super::recorders::REQUESTS;
use super::state::locked;
use super::{hooks, host_handlers, other_copy, plan, thread_life};
use crate::base::event::Weight;
use crate::base::hooks::Hooks;
use crate::base::os::clock::Clock;
use crate::error::Error;
use crate::options::Options;
use crate::sampler;
use crate::sampler::events::{ActiveEvent, Columns};
use crate::sampler::output::{TAG_WORDS, ThreadTag};
use recording::Share;
use std::collections::HashMap;
use subscription::Subscription;

/// Has threads and handlers set up from now on, as during a profile. An event can then start at any moment,
/// with no signal of ours on a stack of the host's. `sampler::set_expects_requests` ends that.
pub fn expect(wanted: Hooks, depth: usize, wants_python: bool) -> Result<(), Error> {
    let host = prepare()?;
    let outcome = locked(|session, mask| {
        session.sampling.stand_by(host)?;
        hooks::make_ready(wanted, host.cpus)?;
        sampler::set_expects_requests(true);
        thread_life::attach_caller(mask);
        host_handlers::fit_all();
        REQUESTS.set_wants_python(wants_python);
        hooks::serve(wanted, depth);
        Ok(())
    });
    outcome.map_err(|failure| failure.into_error(b""))?;
    thread_life::remember_caller();
    Ok(())
}

/// For an endpoint that has closed for good. One that only makes way for a while keeps its heap.
pub fn release_hooks() {
    let _ = locked(|_, _| {
        hooks::serve(Hooks::NONE, 0);
        Ok(())
    });
}

struct Request {
    /// One for each of the recording's events.
    subscriptions: Vec<Subscription>,
    depth: usize,
    began_ns: u64,
    recording: Recording,
    /// Why it could not go on.
    error: Option<Error>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct RequestId(u64);

/// A process has one, which a service thread owns. That never touches the profile's file, so while wall time is being
/// sampled, another thread calls `control::catch_up` before each `open` and `close`.
#[derive(Default)]
pub struct Requests {
    open: HashMap<RequestId, Request>,
    opened: u64,
}

fn subscribe(subscriptions: &mut [Subscription], depth: usize) -> Result<(), Error> {
    if other_copy::is_running() {
        return Err(Failure::AlreadyRunning.into_error(b""));
    }
    subscription::subscribe(subscriptions, depth, prepare()?).map_err(|failure| {
        failure.of_start(&Vec::from_iter(subscriptions.iter().map(|it| it.event.clone())), b"")
    })
}

impl Requests {
    /// How often to call `pump` while any is open.
    pub const PUMP_EVERY_NS: u64 = 10_000_000;

    pub fn is_empty(&self) -> bool {
        self.open.is_empty()
    }

    /// Whether an open request has an event of this name.
    pub fn has_event(&self, name: &str) -> bool {
        let mut subscriptions = self.open.values().flat_map(|request| &request.subscriptions);
        subscriptions.any(|it| it.event.name.as_bytes().eq_ignore_ascii_case(name.as_bytes()))
    }

    /// Each of the options names one event.
    pub fn open(&mut self, each: &[Options]) -> Result<RequestId, Error> {
        let (events, depth) = (plan::resolve_events(each)?, each[0].checked_depth()?);
        if events.iter().any(|event| event.counter.has_kernel_frames()) {
            prepare::add_kernel();
        }
        // The samples so far are for the other requests.
        self.pump();
        let mut subscriptions = Vec::from_iter(events.into_iter().map(Subscription::new));
        subscribe(&mut subscriptions, depth).inspect_err(|_| self.drop_unused())?;
        let recording = Recording {
            events: subscriptions.iter().map(|it| RecordedEvent::new(it.event.clone())).collect(),
            started_ns: Clock::REALTIME.now_ns(),
            duration_ns: 0,
            share: Share::default(),
        };
        self.opened += 1;
        let request =
            Request { subscriptions, depth, began_ns: Clock::MONOTONIC.now_ns(), recording, error: None };
        self.open.insert(RequestId(self.opened), request);
        Ok(RequestId(self.opened))
    }

    /// Takes the new samples, and follows the program if it has started or stopped a profile of its own.
    pub fn pump(&mut self) {
        let is_cut_off =
            |request: &Request| request.subscriptions.iter().any(|it| it.active_event().is_none());
        let is_any_cut_off = self.open.values().any(is_cut_off);
        self.drain();
        for request in
            self.open.values_mut().filter(|it| is_any_cut_off && it.error.is_none() && is_cut_off(it))
        {
            request.error = subscribe(&mut request.subscriptions, request.depth).err();
        }
    }

    /// If so, it gains nothing more, and `close` says why.
    pub fn has_failed(&self, id: RequestId) -> bool {
        self.open.get(&id).is_none_or(|request| request.error.is_some())
    }

    /// Its frames have their names after `runtime::symbolize`.
    pub fn close(&mut self, id: RequestId) -> Result<Recording, Error> {
        self.drain();
        let request = self.open.remove(&id).ok_or_else(|| Failure::NotRunning.into_error(b""))?;
        let empty = request
            .subscriptions
            .iter()
            .zip(&request.recording.events)
            .filter(|(_, it)| it.traces.is_empty());
        let refusal =
            empty.filter_map(|(it, _)| Failure::of_refusal(&it.event, it.active_event()?.totals()?)).next();
        self.drop_unused();
        match request.error.or(refusal.map(|failure| failure.into_error(b""))) {
            Some(error) => Err(error),
            None => Ok(Recording {
                duration_ns: Clock::MONOTONIC.now_ns() - request.began_ns,
                ..request.recording
            }),
        }
    }

    fn drop_unused(&self) {
        let subscriptions = self.open.values().flat_map(|request| &request.subscriptions);
        let used =
            subscriptions.filter_map(Subscription::active_event).fold(0, |bits, event| bits | event.bit());
        subscription::keep_only(Columns(used), self.open.is_empty());
    }

    fn drain(&mut self) {
        for lock in REQUESTS.shards() {
            if let Some(Some(shard)) = wait_briefly(|| lock.0.try_lock()).as_deref_mut() {
                shard.drain(|trace, weight| {
                    self.open.values_mut().for_each(|request| request.add(trace, weight))
                });
            }
        }
        self.open.values_mut().for_each(Request::read_totals);
    }
}

impl Drop for Requests {
    fn drop(&mut self) {
        if !self.open.is_empty() {
            subscription::keep_only(Columns(0), true);
        }
    }
}

impl Request {
    fn add(&mut self, trace: &[u64], weight: Weight) {
        let column = ThreadTag::of_word(trace[trace.len() - TAG_WORDS]).column;
        if let Some(index) = self.subscriptions.iter().position(|it| it.column == column) {
            self.recording.events[index].add(trace, weight, &mut self.recording.share);
        }
    }

    fn read_totals(&mut self) {
        for (subscription, recorded) in self.subscriptions.iter_mut().zip(&mut self.recording.events) {
            let lost = REQUESTS.totals(subscription.column).lost();
            recorded.lost_samples += lost.saturating_sub(std::mem::replace(&mut subscription.lost, lost));
            if let Some(totals) = subscription.active_event().and_then(ActiveEvent::totals) {
                recorded.has_used_perf |= totals.perf_starts.get() != 0;
                recorded.has_used_timer |= totals.timer_starts.get() != 0;
            }
        }
    }
}
