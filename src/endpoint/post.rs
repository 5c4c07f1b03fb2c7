//! What the endpoint's threads, and the one that starts or stops them, leave for each other.

use super::response::Response;
use super::routes::Form;
use crate::error::Error;
use crate::session::taps::Recording;
use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};

pub struct Job {
    pub connection: u64,
    pub recording: Recording,
    pub form: Form,
}

#[derive(Default)]
pub struct Notes {
    /// Whether the server came to listen.
    pub start: Option<Result<(), Error>>,
    /// Anyone may set it, and all then end.
    pub is_stopping: bool,
    /// The server sets it, and the keeper clears it when that is done.
    pub wants_catch_up: bool,
    pub has_server_ended: bool,
    /// What the main thread ended with, if the host's threads are all gone.
    pub exit_code: i32,
    pub jobs: VecDeque<Job>,
    /// With their connections' numbers.
    pub rendered: Vec<(u64, Response)>,
}

#[derive(Default)]
pub struct Post {
    notes: Mutex<Notes>,
    changed: Condvar,
}

impl Post {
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
