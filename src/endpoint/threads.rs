//! The endpoint's three threads.
//!
//! The server and the worker share a table of descriptors that is not the host's. So the host's `close` and
//! `dup2` cannot reach a socket, and no child inherits one. They must not touch the profile's file or stderr.
//! The keeper has the host's table and ends last, because libc runs `exit` in a process's last thread.

use super::handover::{Holdings, Ticket};
use super::headroom;
use super::last_thread;
use super::listener::{adopt, checked};
use super::mailbox::{Job, Mailbox};
use super::response::{Response, Status};
use super::routes::Site;
use super::server::Server;
use crate::base::os::clock::NANOS_PER_SECOND;
use crate::base::os::{descriptors, process, signal, thread};
use crate::error::Error;
use crate::session::runtime;
use crate::session::service::{self, Service};
use std::fs::File;
use std::io::{self, Write};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::sync::atomic::AtomicI32;
use std::sync::atomic::Ordering::Relaxed;

/// As a main thread's, since the keeper may run the host's exit handlers. Only what is used takes memory.
const STACK_BYTES: usize = 8 << 20;
/// The worker may be stuck in a file system.
const PATIENCE_NS: u64 = 4 * NANOS_PER_SECOND;
/// Rendering is taken to need this, and so many times the size of the stacks.
const RENDER_BYTES: usize = 16 << 20;
const RENDER_COPIES: usize = 4;

/// Of the latest keeper, which may have ended.
static KEEPER_TID: AtomicI32 = AtomicI32::new(0);

/// Whether they may change ids where the caller may not, or the reverse. A `vfork` child has no such threads.
pub fn have_other_rights() -> bool {
    let keeper = KEEPER_TID.load(Relaxed);
    thread::rights_to_change_ids(keeper) != thread::rights_to_change_ids(0)
        && process::thread_exists(process::pid(), keeper)
}

pub struct Threads {
    mailbox: Arc<Mailbox>,
    keeper: Service,
}

impl Threads {
    /// Returns once the server listens. It binds only if the ticket brings no socket.
    pub fn start(site: Arc<Site>, ticket: Option<Ticket>) -> Result<Self, Error> {
        let mailbox = Arc::new(Mailbox::new());
        let keepers = mailbox.clone();
        let threads = Self {
            keeper: service::spawn(c"sigprof-keeper", STACK_BYTES, move || keep(site, keepers, ticket))?,
            mailbox,
        };
        match threads.mailbox.wait_for(|notes| notes.start.clone()) {
            Ok(()) => Ok(threads),
            Err(error) => {
                threads.stop(None);
                Err(error)
            }
        }
    }

    pub fn stop(self, forward_to: Option<Ticket>) {
        self.mailbox.tell(|notes| (notes.is_stopping, notes.forward_to) = (true, forward_to));
        self.keeper.join(Some(PATIENCE_NS));
    }
}

/// For work whose panic must not leave another thread waiting.
fn surviving<T>(work: impl FnOnce() -> T) -> Result<T, Error> {
    catch_unwind(AssertUnwindSafe(work))
        .map_err(|_| Error::new(libc::EIO, "sigprof has a bug and gave up; please report it"))
}

fn keep(site: Arc<Site>, mailbox: Arc<Mailbox>, ticket: Option<Ticket>) {
    KEEPER_TID.store(process::tid(), Relaxed);
    let (servers, signal_mask) = (mailbox.clone(), site.signal_mask);
    let server = service::spawn(c"sigprof-http", STACK_BYTES, move || {
        let outcome = surviving(|| serve(&site, &servers, ticket)).flatten();
        servers.tell(|notes| {
            notes.start.get_or_insert(outcome);
            notes.has_server_ended = true;
        });
    });
    let server = match server {
        Ok(server) => server,
        Err(error) => return mailbox.tell(|notes| notes.start = Some(Err(error))),
    };
    while let Some(errand) =
        mailbox.wait_for(|notes| (notes.errand.is_some() || notes.has_server_ended).then_some(notes.errand))
    {
        errand();
        mailbox.tell(|notes| notes.errand = None);
    }
    server.join(None);
    let Some(exit_code) = mailbox.notes().exit_code else { return };
    // The exit handlers are the host's, and so are the signals that have waited for a thread.
    signal::set_mask(signal_mask);
    if exit_code != 0 {
        // SAFETY: the main thread ended by this call too, and a process ends with the code of its last thread.
        unsafe { libc::syscall(libc::SYS_exit, exit_code) };
    }
}

fn serve(site: &Site, mailbox: &Arc<Mailbox>, ticket: Option<Ticket>) -> Result<(), Error> {
    let bell = Arc::new(own_descriptors(ticket).map_err(|error| {
        let message =
            format!("cannot have descriptors of its own: {error}; allow close_range, and raise ulimit -n");
        Error::new(error.raw_os_error().unwrap_or(libc::EPERM), message)
    })?);
    // SAFETY: the table is our own now, and has kept the handover's socket.
    let holdings = match ticket.and_then(|ticket| unsafe { ticket.receive() }) {
        Some(holdings) => holdings,
        None => Holdings { proc: last_thread::open_proc()?, listener: site.address.listen()? },
    };
    let mut server =
        Server::new(site, mailbox, &bell, holdings).inspect_err(|_| site.address.remove_file())?;
    let workers = (mailbox.clone(), bell.clone());
    let worker = service::spawn(c"sigprof-render", STACK_BYTES, move || work(&workers.0, &workers.1))?;
    mailbox.tell(|notes| notes.start = Some(Ok(())));
    let outcome = surviving(move || server.run());
    mailbox.tell(|notes| notes.is_stopping = true);
    worker.join(None);
    outcome
}

/// Leaves the host's table. Returns the bell, with which the worker wakes the server.
fn own_descriptors(ticket: Option<Ticket>) -> io::Result<File> {
    descriptors::leave_hosts_but(ticket.map(|ticket| ticket.fd))
        .map_err(|errno| io::Error::from_raw_os_error(errno.0))?;
    // SAFETY: the path is a C string.
    unsafe {
        // What a panic or the host's allocator prints must not go to a client.
        for _ in 0..=libc::STDERR_FILENO {
            checked(libc::open(c"/".as_ptr(), libc::O_PATH))?;
        }
        adopt(libc::eventfd(0, libc::EFD_NONBLOCK | libc::EFD_CLOEXEC)).map(File::from)
    }
}

fn work(mailbox: &Mailbox, mut bell: &File) {
    let mut ring = || _ = bell.write(&1_u64.to_ne_bytes());
    while let Some(Job { connection, findings }) = mailbox
        .wait_for(|notes| if notes.is_stopping { Some(None) } else { notes.jobs.pop_front().map(Some) })
    {
        let reply = headroom::exists(RENDER_BYTES + RENDER_COPIES * findings.bytes()).then(|| {
            runtime::symbolize();
            let response = surviving(|| findings.render());
            response.unwrap_or_else(|error| Response::error(Status::FAILED, error)).into_bytes(true)
        });
        drop(findings);
        mailbox.notes().rendered.push_back((connection, reply));
        ring();
    }
    ring();
}
