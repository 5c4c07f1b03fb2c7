//! The endpoint's three threads.
//!
//! The server and the worker share a table of descriptors that is not the host's. So the host's `close` and
//! `dup2` cannot reach a socket, and no child inherits one. They must not touch the profile's file or stderr.
//! The keeper has the host's table and ends last, because libc runs `exit` in a process's last thread.

use super::listener::{adopt, checked};
use super::post::{Job, Post};
use super::response::{Response, Status};
use super::routes::Site;
use super::server::Server;
use crate::error::Error;
use crate::sampler::os::clock::NANOS_PER_SECOND;
use crate::sampler::os::file;
use crate::session::service::{self, Service};
use crate::session::{control, jvm};
use std::fs::File;
use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

/// As a main thread's, since the keeper may run the host's exit handlers. Only what is used takes memory.
const STACK_BYTES: usize = 8 << 20;
/// The worker may be stuck in a file system.
const PATIENCE_NS: u64 = 4 * NANOS_PER_SECOND;

pub struct Threads {
    post: Arc<Post>,
    keeper: Service,
}

impl Threads {
    /// Returns once the server listens.
    pub fn start(site: Arc<Site>) -> Result<Self, Error> {
        let post = Arc::new(Post::default());
        let keepers = post.clone();
        let threads =
            Self { keeper: service::spawn(c"sigprof-keeper", STACK_BYTES, || keep(site, keepers))?, post };
        match threads.post.wait_for(|notes| notes.start.clone()) {
            Ok(()) => Ok(threads),
            Err(error) => {
                threads.stop();
                Err(error)
            }
        }
    }

    pub fn stop(self) {
        self.post.tell(|notes| notes.is_stopping = true);
        self.keeper.join(Some(PATIENCE_NS));
    }
}

/// For work whose panic must not leave another thread waiting.
fn surviving<T>(work: impl FnOnce() -> T) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(work))
        .map_err(|_| Error::new(libc::EIO, "sigprof has a bug and gave up; please report it"))
}

fn keep(site: Arc<Site>, post: Arc<Post>) {
    let servers = post.clone();
    let server = service::spawn(c"sigprof-http", STACK_BYTES, move || {
        let outcome = surviving(|| serve(&site, &servers)).flatten();
        servers.tell(|notes| {
            notes.start.get_or_insert(outcome);
            notes.has_server_ended = true;
        });
    });
    let server = match server {
        Ok(server) => server,
        Err(error) => return post.tell(|notes| notes.start = Some(Err(error))),
    };
    while post
        .wait_for(|notes| (notes.wants_catch_up || notes.has_server_ended).then_some(notes.wants_catch_up))
    {
        control::catch_up();
        post.tell(|notes| notes.wants_catch_up = false);
    }
    server.join(None);
    let exit_code = post.notes().exit_code;
    if exit_code != 0 {
        // SAFETY: the main thread ended by this call too, and a process ends with the code of its last thread.
        unsafe { libc::syscall(libc::SYS_exit, exit_code) };
    }
}

fn serve(site: &Site, post: &Arc<Post>) -> Result<(), Error> {
    let bell = Arc::new(own_descriptors().map_err(|error| {
        let message =
            format!("cannot have descriptors of its own: {error}; allow close_range, and raise ulimit -n");
        Error::new(error.raw_os_error().unwrap_or(libc::EPERM), message)
    })?);
    let mut server = Server::new(site, post, &bell)?;
    let workers = (post.clone(), bell.clone());
    let worker = service::spawn(c"sigprof-render", STACK_BYTES, move || work(&workers.0, &workers.1))?;
    post.tell(|notes| notes.start = Some(Ok(())));
    let outcome = surviving(move || server.run());
    post.tell(|notes| notes.is_stopping = true);
    worker.join(None);
    outcome
}

/// Leaves the host's table. Returns the bell, with which the worker wakes the server.
fn own_descriptors() -> io::Result<File> {
    file::leave_hosts_descriptors().map_err(|errno| io::Error::from_raw_os_error(errno.0))?;
    // SAFETY: the path is a C string.
    unsafe {
        // What a panic or the host's allocator prints must not go to a client.
        for _ in 0..=libc::STDERR_FILENO {
            checked(libc::open(c"/".as_ptr(), libc::O_PATH))?;
        }
        adopt(libc::eventfd(0, libc::EFD_NONBLOCK | libc::EFD_CLOEXEC)).map(File::from)
    }
}

fn work(post: &Post, mut bell: &File) {
    let mut ring = || _ = bell.write(&1_u64.to_ne_bytes());
    while let Some(Job { connection, recording, form }) =
        post.wait_for(|notes| if notes.is_stopping { Some(None) } else { notes.jobs.pop_front().map(Some) })
    {
        jvm::settle();
        let response = surviving(|| form.render(&recording));
        let response = response.unwrap_or_else(|error| Response::error(Status::FAILED, error));
        post.notes().rendered.push((connection, response));
        ring();
    }
    ring();
}
