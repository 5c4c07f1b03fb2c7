//! One client's socket, and how far its request has come. Nothing here blocks.

use super::response::{OUT_OF_MEMORY, Response};
use super::routes::{Form, MAX_HEAD_BYTES, Order};
use super::sums::Sums;
use crate::session::requests::RequestId;
use std::borrow::Cow;
use std::io;
use std::os::fd::{AsRawFd, OwnedFd};
use std::time::{Duration, Instant};

/// Each is for the whole stage, so a trickle of bytes does not put it off.
pub const READ_TIME: Duration = Duration::from_secs(5);
const WRITE_TIME: Duration = Duration::from_secs(30);
const LINGER_TIME: Duration = Duration::from_secs(2);
const MAX_LINGER_BYTES: usize = 4 << 20;

pub enum Stage {
    Reading(Vec<u8>),
    /// Events may not start so soon after the last.
    Queued(Order),
    Sampling(RequestId, Form),
    Summing(Sums),
    /// The worker has its findings.
    Rendering,
    /// With how much has been sent.
    Writing(Cow<'static, [u8]>, usize),
    /// Closing with input unread would reset the connection, and could lose the response. With how much has come.
    Lingering(usize),
    Done,
}

pub struct Connection {
    /// Later ones have higher numbers.
    pub number: u64,
    socket: OwnedFd,
    pub stage: Stage,
    /// When the stage is over.
    pub deadline: Option<Instant>,
}

/// None if it would block, and 0 if the client has gone.
fn transferred(count: isize) -> Option<usize> {
    let is_early = || matches!(io::Error::last_os_error().raw_os_error(), Some(libc::EAGAIN | libc::EINTR));
    usize::try_from(count).ok().or_else(|| (!is_early()).then_some(0))
}

impl Connection {
    pub fn new(number: u64, socket: OwnedFd) -> Self {
        Self { number, socket, stage: Stage::Reading(Vec::new()), deadline: Some(Instant::now() + READ_TIME) }
    }

    pub fn enter(&mut self, stage: Stage, time: Option<Duration>) {
        (self.stage, self.deadline) = (stage, time.map(|time| Instant::now() + time));
    }

    pub fn interest(&self) -> libc::pollfd {
        let events = match self.stage {
            Stage::Reading(_) | Stage::Lingering(_) => libc::POLLIN,
            Stage::Writing(..) => libc::POLLOUT,
            _ => libc::POLLRDHUP,
        };
        libc::pollfd { fd: self.socket.as_raw_fd(), events, revents: 0 }
    }

    /// Returns the head so far, if a line has been added to it or it is full.
    pub fn receive(&mut self) -> Option<&[u8]> {
        let mut buffer = [0_u8; MAX_HEAD_BYTES];
        let room = MAX_HEAD_BYTES - if let Stage::Reading(head) = &self.stage { head.len() } else { 0 };
        // SAFETY: the kernel writes within `buffer`.
        let count =
            transferred(unsafe { libc::recv(self.socket.as_raw_fd(), buffer.as_mut_ptr().cast(), room, 0) })?;
        if count == 0 || matches!(self.stage, Stage::Lingering(total) if total > MAX_LINGER_BYTES) {
            self.stage = Stage::Done;
        }
        match &mut self.stage {
            Stage::Reading(head) => {
                // The first bytes can show that it is not HTTP.
                let is_new = head.is_empty() || count == room || buffer[..count].contains(&b'\n');
                head.extend(&buffer[..count]);
                return is_new.then_some(head);
            }
            Stage::Lingering(total) => *total += count,
            _ => {}
        }
        None
    }

    pub fn answer(&mut self, response: Response, has_body: bool) {
        self.write(response.into_bytes(has_body).into());
    }

    pub fn refuse_for_memory(&mut self) {
        self.write(OUT_OF_MEMORY.into());
    }

    pub fn write(&mut self, reply: Cow<'static, [u8]>) {
        self.enter(Stage::Writing(reply, 0), Some(WRITE_TIME));
        self.send();
    }

    pub fn send(&mut self) {
        let Stage::Writing(bytes, sent) = &mut self.stage else { return };
        let (socket, rest) = (self.socket.as_raw_fd(), &bytes[*sent..]);
        // SAFETY: the kernel reads within `rest`.
        match transferred(unsafe { libc::send(socket, rest.as_ptr().cast(), rest.len(), libc::MSG_NOSIGNAL) })
        {
            None => {}
            Some(0) => self.stage = Stage::Done,
            Some(count) if count < rest.len() => *sent += count,
            Some(_) => {
                // SAFETY: no memory is involved.
                unsafe { libc::shutdown(socket, libc::SHUT_WR) };
                self.enter(Stage::Lingering(0), Some(LINGER_TIME));
            }
        }
    }
}
