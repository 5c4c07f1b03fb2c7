//! The loop that serves all clients. It waits for none of them, and allocates only where it has seen headroom.

use super::budget::Pace;
use super::connection::{Connection, READ_TIME, Stage};
use super::handover::Holdings;
use super::last_thread::LastThreadMonitor;
use super::mailbox::{Job, MAX_PROFILES, Mailbox};
use super::response::{Response, Status};
use super::routes::{Findings, Order, Site, Wish};
use super::sums::Sums;
use super::{headroom, listener};
use crate::base::os::process;
use crate::error::Error;
use crate::sampler::events;
use crate::session::requests::Requests;
use crate::session::{control, runtime};
use std::fs::File;
use std::io::Read;
use std::os::fd::AsRawFd;
use std::time::{Duration, Instant};

const MAX_CONNECTIONS: usize = 128;
/// With the listener and the bell.
const MAX_POLLED: usize = MAX_CONNECTIONS + 2;
/// Of responses that wait for their readers. The newest may be larger.
const MAX_UNSENT_BYTES: usize = 64 << 20;
/// Far fewer than the connections, so that a flood cannot push out a client before its turn.
const ACCEPTS_PER_ROUND: usize = 8;
const REST_AFTER_FAILURE: Duration = Duration::from_millis(100);

pub struct Server<'a> {
    site: &'a Site,
    mailbox: &'a Mailbox,
    holdings: Holdings,
    /// The worker rings it when there is something in the mailbox.
    bell: &'a File,
    monitor: LastThreadMonitor,
    requests: Requests,
    /// Oldest first.
    connections: Vec<Connection>,
    accepted: u64,
    pace: Pace,
}

impl<'a> Server<'a> {
    pub fn new(
        site: &'a Site,
        mailbox: &'a Mailbox,
        bell: &'a File,
        holdings: Holdings,
    ) -> Result<Self, Error> {
        let monitor = LastThreadMonitor::new(&holdings.proc)?;
        Ok(Self {
            site,
            mailbox,
            holdings,
            bell,
            monitor,
            requests: Requests::default(),
            connections: Vec::with_capacity(MAX_CONNECTIONS),
            accepted: 0,
            pace: Pace::default(),
        })
    }

    /// Until it is stopped, or the host is gone.
    pub fn run(&mut self) {
        while !self.mailbox.notes().is_stopping {
            let ready = self.wait();
            let now = Instant::now();
            if self.monitor.is_host_gone(now) {
                return self.mailbox.notes().exit_code = Some(process::exit_code().unwrap_or(0));
            }
            if !self.requests.is_empty() {
                self.requests.pump();
            }
            for (index, &is_ready) in ready[2..].iter().enumerate().take(self.connections.len()) {
                self.advance(index, is_ready, now);
            }
            if ready[1] {
                self.deliver();
            }
            self.connections.retain(|connection| !matches!(connection.stage, Stage::Done));
            if ready[0] {
                self.accept();
            }
        }
    }

    /// Returns which are ready: the listener, the bell, and then each connection.
    fn wait(&self) -> [bool; MAX_POLLED] {
        let own = [self.holdings.listener.as_raw_fd(), self.bell.as_raw_fd()];
        let own = own.map(|fd| libc::pollfd { fd, events: libc::POLLIN, revents: 0 });
        let (mut all, count) = ([own[0]; MAX_POLLED], own.len() + self.connections.len());
        let wanted = own.into_iter().chain(self.connections.iter().map(Connection::interest));
        all.iter_mut().zip(wanted).for_each(|(slot, entry)| *slot = entry);
        let now = Instant::now();
        let pump = (!self.requests.is_empty()).then(|| now + Duration::from_nanos(Requests::PUMP_EVERY_NS));
        let deadlines = self.connections.iter().filter_map(|connection| connection.deadline).chain(pump);
        let time = deadlines.fold(self.monitor.due, Instant::min).saturating_duration_since(now);
        // SAFETY: the kernel updates `all`.
        let status =
            unsafe { libc::poll(all.as_mut_ptr(), count as _, time.as_micros().div_ceil(1000) as i32) };
        // As when the host has lowered its limit on descriptors.
        if status < 0 {
            std::thread::sleep(time.min(REST_AFTER_FAILURE));
        }
        all.map(|entry| entry.revents != 0)
    }

    fn advance(&mut self, index: usize, is_ready: bool, now: Instant) {
        let connection = &mut self.connections[index];
        let is_due = connection.deadline.is_some_and(|deadline| deadline <= now);
        match connection.stage {
            Stage::Reading(_) if is_due && !headroom::exists(headroom::FOR_REQUEST) => {
                connection.refuse_for_memory()
            }
            Stage::Reading(_) if is_due => {
                let message = format!("the request took more than {READ_TIME:?} to arrive; send it at once");
                connection.answer(Response::error(Status::TIMEOUT, message), true);
            }
            Stage::Reading(_) if is_ready => self.read(index),
            // The client has gone.
            Stage::Sampling(id, _) if is_ready => {
                connection.stage = Stage::Done;
                let _ = self.requests.close(id);
            }
            Stage::Queued(_) | Stage::Summing(_) if is_ready => connection.stage = Stage::Done,
            Stage::Queued(_) if is_due && !headroom::exists(headroom::FOR_REQUEST) => {
                connection.refuse_for_memory()
            }
            Stage::Queued(_) | Stage::Summing(_) if is_due => {
                match std::mem::replace(&mut connection.stage, Stage::Done) {
                    Stage::Queued(order) => self.begin(index, order),
                    Stage::Summing(sums) => self.hand_over(index, Ok(Findings::Sums(sums))),
                    _ => {}
                }
            }
            Stage::Rendering if is_ready => {
                connection.stage = Stage::Done;
                self.mailbox.notes().jobs.retain(|job| job.connection != connection.number);
            }
            Stage::Sampling(id, form) if is_due || self.requests.has_failed(id) => {
                self.catch_up();
                let findings = self.requests.close(id).map(|recording| Findings::Samples(recording, form));
                self.hand_over(index, findings);
            }
            _ if is_due => connection.stage = Stage::Done,
            Stage::Writing(..) if is_ready => connection.send(),
            Stage::Lingering(_) if is_ready => _ = connection.receive(),
            _ => {}
        }
    }

    fn read(&mut self, index: usize) {
        if !headroom::exists(headroom::FOR_REQUEST) {
            return self.connections[index].refuse_for_memory();
        }
        match self.connections[index].receive().and_then(|head| self.site.read(head)) {
            None => {}
            Some(Wish::Answer(response, has_body)) => self.connections[index].answer(response, has_body),
            Some(Wish::Profile(order)) => self.begin(index, order),
        }
    }

    fn begin(&mut self, index: usize, order: Order) {
        let is_busy = |it: &&Connection| {
            matches!(it.stage, Stage::Queued(_) | Stage::Sampling(..) | Stage::Summing(_) | Stage::Rendering)
        };
        if self.connections.iter().filter(is_busy).count() >= MAX_PROFILES {
            let message = format!("{MAX_PROFILES} profiles are being taken, which is the limit; ask later");
            return self.connections[index]
                .answer(Response::error(Status::BUSY, message).with("Retry-After", 5), true);
        }
        let only_joins = matches!(&order, Order::Samples(events, ..) if events.iter().all(|it| self.requests.has_event(&it.event)));
        if self.site.access.admits_anyone()
            && !only_joins
            && let Err(wait) = self.pace.take_turn()
        {
            return self.connections[index].enter(Stage::Queued(order), Some(wait));
        }
        match order {
            Order::Samples(events, duration, form) => {
                if runtime::note_request() {
                    self.ask_keeper(runtime::join_for_request);
                }
                self.catch_up();
                match self.requests.open(&events) {
                    Ok(id) => self.connections[index].enter(Stage::Sampling(id, form), Some(duration)),
                    Err(error) => self.connections[index].answer(error.into(), true),
                }
            }
            Order::Sums(view, None) => self.hand_over(index, Ok(Findings::Sums(Sums::so_far(view)))),
            Order::Sums(view, duration) => match Sums::from_now(view) {
                Some(sums) => self.connections[index].enter(Stage::Summing(sums), duration),
                None => self.connections[index].refuse_for_memory(),
            },
        }
    }

    fn catch_up(&self) {
        if events::wall().is_some() {
            self.ask_keeper(control::catch_up);
        }
    }

    /// For work that needs the host's descriptors, such as the profile's file.
    fn ask_keeper(&self, errand: fn()) {
        self.mailbox.tell(|notes| notes.errand = Some(errand));
        self.mailbox.wait_for(|notes| notes.errand.is_none().then_some(()));
    }

    fn hand_over(&mut self, index: usize, findings: Result<Findings, Error>) {
        let connection = &mut self.connections[index];
        match findings {
            Ok(findings) => {
                connection.enter(Stage::Rendering, None);
                self.mailbox
                    .tell(|notes| notes.jobs.push_back(Job { connection: connection.number, findings }));
            }
            Err(_) if !headroom::exists(headroom::FOR_REQUEST) => connection.refuse_for_memory(),
            Err(error) => connection.answer(error.into(), true),
        }
    }

    fn deliver(&mut self) {
        let _ = self.bell.read(&mut [0; 8]);
        for (number, reply) in std::iter::from_fn(|| self.mailbox.notes().rendered.pop_front()) {
            let mut unsent = 0;
            for connection in self.connections.iter_mut().rev() {
                if let Stage::Writing(bytes, _) = &connection.stage {
                    unsent += bytes.len();
                    if unsent > MAX_UNSENT_BYTES {
                        connection.stage = Stage::Done;
                    }
                }
            }
            if let Some(connection) = self.connections.iter_mut().find(|it| it.number == number) {
                match reply {
                    Some(reply) => connection.write(reply.into()),
                    None => connection.refuse_for_memory(),
                }
            }
        }
    }

    fn accept(&mut self) {
        // The worker needs descriptors too.
        let limit = MAX_CONNECTIONS.min(process::limit(libc::RLIMIT_NOFILE) as usize / 2);
        for _ in 0..ACCEPTS_PER_ROUND {
            match listener::accept(self.holdings.listener.as_raw_fd()).map_err(|error| error.raw_os_error()) {
                Ok(socket) if self.connections.len() < limit || self.make_room() => {
                    self.accepted += 1;
                    self.connections.push(Connection::new(self.accepted, socket));
                    self.read(self.connections.len() - 1);
                }
                Ok(_) | Err(Some(libc::ECONNABORTED | libc::EINTR)) => {}
                Err(Some(libc::EAGAIN)) => return,
                // The listener stays ready, so the loop would spin.
                Err(_) => return std::thread::sleep(REST_AFTER_FAILURE),
            }
        }
    }

    /// Drops the oldest of those who have least to lose. Returns whether there was one.
    fn make_room(&mut self) -> bool {
        let worth = |stage: &Stage| match stage {
            Stage::Done => Some(0),
            Stage::Lingering(_) | Stage::Reading(_) => Some(1),
            Stage::Writing(..) => Some(2),
            Stage::Queued(_) | Stage::Sampling(..) | Stage::Summing(_) | Stage::Rendering => None,
        };
        let rated =
            self.connections.iter().enumerate().filter_map(|(index, it)| Some((worth(&it.stage)?, index)));
        rated.min().map(|(_, index)| self.connections.remove(index)).is_some()
    }
}

impl Drop for Server<'_> {
    fn drop(&mut self) {
        let forward_to = self.mailbox.notes().forward_to;
        if forward_to.is_none_or(|ticket| ticket.send(&self.holdings).is_err()) {
            self.site.address.remove_file();
        }
    }
}
