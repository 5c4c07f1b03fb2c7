//! What the endpoint's threads, and the one that starts or stops them, leave for each other.

use super::handover::Ticket;
use super::routes::Findings;
use crate::error::Error;
use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

/// Being sampled or rendered.
pub const MAX_PROFILES: usize = 16;

pub struct Job {
    pub connection: u64,
    pub findings: Findings,
}

#[derive(Default)]
pub struct Notes {
    /// Whether the server came to listen.
    pub start: Option<Result<(), Error>>,
    /// Anyone may set it, and all then end.
    pub is_stopping: bool,
    /// Where the server then sends its holdings.
    pub forward_to: Option<Ticket>,
    /// The server sets it, and the keeper clears it when that is done.
    pub errand: Option<fn()>,
    pub has_server_ended: bool,
    /// What the main thread ended with, if the host's threads are all gone.
    pub exit_code: Option<i32>,
    pub jobs: VecDeque<Job>,
    /// With their connections' numbers. None if memory was short.
    pub rendered: VecDeque<(u64, Option<Vec<u8>>)>,
}

pub struct Mailbox {
    notes: Mutex<Notes>,
    changed: Condvar,
}

impl Mailbox {
    /// Its queues need not grow, so they work when memory is short.
    pub fn new() -> Self {
        let (jobs, rendered) = (VecDeque::with_capacity(MAX_PROFILES), VecDeque::with_capacity(MAX_PROFILES));
        Self { notes: Mutex::new(Notes { jobs, rendered, ..Notes::default() }), changed: Condvar::new() }
    }

    /// For a look, or a change that nobody waits for.
    pub fn notes(&self) -> MutexGuard<'_, Notes> {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn tell(&self, change: impl FnOnce(&mut Notes)) {
        change(&mut self.notes());
        self.changed.notify_all();
    }

    pub fn wait_for<T>(&self, mut find: impl FnMut(&mut Notes) -> Option<T>) -> T {
        let mut notes = self.notes();
        loop {
            if let Some(found) = find(&mut notes) {
                return found;
            }
            notes = self.changed.wait(notes).unwrap_or_else(PoisonError::into_inner);
        }
    }
}
