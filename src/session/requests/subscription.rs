//! Gets a request its events. One that runs already is shared, and any other is started for the requests.

use crate::base::event::{Event, MAX_EVENTS};
use crate::sampler::delivery;
use crate::sampler::events::{self, ActiveEvent, Columns};
use crate::sampler::output::Encoding;
use crate::sampler::threads::registry;
use crate::sampler::totals::COLUMNS;
use crate::session::failure::Failure;
use crate::session::host::Host;
use crate::session::recorders::{self, PROFILE, REQUESTS, TABLE};
use crate::session::sampling::Group;
use crate::session::state::{Session, locked};
use crate::session::{host_handlers, runtime, trial, wall_sampler};

/// Wall time brings a stack of every thread at once.
const EXTRA_SHARDS: usize = 30;

pub struct Subscription {
    /// As it was asked for, and then as it runs.
    pub event: Event,
    pub column: usize,
    epoch: Option<u32>,
    /// The column's lost samples, as they were last seen.
    pub lost: u64,
}

impl Subscription {
    pub fn new(event: Event) -> Self {
        Self { event, column: 0, epoch: None, lost: 0 }
    }

    /// None before it has been made, and once the event has stopped.
    pub fn active_event(&self) -> Option<&'static ActiveEvent> {
        Some(events::at(self.column)).filter(|event| self.epoch.is_some() && event.epoch() == self.epoch)
    }

    fn join(&mut self, session: &Session, active: &ActiveEvent) {
        if !active.is_owned_by(&REQUESTS) {
            active.subscribe(Some(&REQUESTS));
        }
        (self.column, self.epoch) = (active.column(), active.epoch());
        self.lost = REQUESTS.totals(self.column).lost();
        self.event.clone_from(&session.sampling.events[self.column]);
    }
}

/// Makes those that have no active event. If it fails, call `keep_only` afterwards.
pub fn subscribe(subscriptions: &mut [Subscription], depth: usize, host: Host) -> Result<(), Failure> {
    locked(|session, _| {
        if !REQUESTS.is_open() {
            REQUESTS.map_shards(host.cpus + EXTRA_SHARDS, TABLE, Encoding::Proto).map_err(Failure::Memory)?;
            REQUESTS.open();
        }
        for subscription in subscriptions.iter_mut().filter(|it| it.active_event().is_none()) {
            let is_same = |it: &&ActiveEvent| {
                session.sampling.events[it.column()].measures_same_as(&subscription.event)
            };
            events::running().find(is_same).inspect(|active| subscription.join(session, active));
        }
        if subscriptions.iter().all(|it| it.active_event().is_some()) {
            return Ok(());
        }
        start_rest(session, subscriptions, depth, host)
    })
}

fn start_rest(
    session: &mut Session,
    all: &mut [Subscription],
    depth: usize,
    host: Host,
) -> Result<(), Failure> {
    let new = all
        .iter()
        .enumerate()
        .filter(|(_, it)| it.active_event().is_none())
        .map(|(index, it)| (index, &it.event));
    if new.clone().count() + events::of(&REQUESTS).count() > MAX_EVENTS {
        return Err(Failure::TooManyEvents);
    }
    trial::check(new.clone(), session.sampling.running())?;
    session.sampling.make_ready(host, all.iter().map(|it| &it.event))?;
    let mut columns = Columns(0);
    for subscription in all.iter_mut().filter(|it| it.active_event().is_none()) {
        // The one that has rested longest, since a last sample of its earlier event may still be in a table.
        let free = (MAX_EVENTS..COLUMNS)
            .filter(|&column| !Columns(columns.0 | events::running_columns().0).contains(column));
        let column =
            free.min_by_key(|&column| events::at(column).started_ns()).ok_or(Failure::TooManyEvents)?;
        session.sampling.events[column].clone_from(&subscription.event);
        REQUESTS.totals(column).reset();
        (subscription.column, subscription.epoch, columns.0) = (column, None, columns.0 | 1 << column);
    }
    if !events::any_running() {
        runtime::begin_profile();
    }
    delivery::look_for_go();
    registry::reap();
    session.sampling.start(Group { columns, recorder: &REQUESTS, depth, filter: None }, None, false);
    host_handlers::fit_all();
    for subscription in all.iter_mut().filter(|it| it.epoch.is_none()) {
        (subscription.epoch, subscription.lost) = (events::at(subscription.column).epoch(), 0);
    }
    if events::wall().is_some_and(|wall| columns.contains(wall.column())) {
        session.start_wall_sampler();
    }
    Ok(())
}

/// Ends the requests' subscriptions to all other columns. With `is_last`, their recorder is closed too.
pub fn keep_only(kept: Columns, is_last: bool) {
    let _ = locked(|session, mask| {
        events::of(&PROFILE)
            .filter(|event| !kept.contains(event.column()))
            .for_each(|event| event.subscribe(None));
        let unused = Columns(events::of(&REQUESTS).map(ActiveEvent::bit).sum::<u32>() & !kept.0);
        let has_wall = events::wall().is_some_and(|wall| unused.contains(wall.column()));
        has_wall.then(wall_sampler::stop);
        if !unused.is_empty() {
            let _ = session.sampling.stop(unused, mask);
        }
        // It may also keep the time of the profile's windows.
        has_wall.then(|| session.start_wall_sampler());
        is_last.then(|| recorders::close(&REQUESTS));
        Ok(())
    });
}
