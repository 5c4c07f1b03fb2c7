//! pprof's HTTP endpoint. A process has at most one, and nothing here runs without it.

// Each imports only from those above it.
mod response;

mod sums;

mod profile;

mod access;
mod budget;
mod headroom;
mod listener;
mod query;

mod handover;
mod last_thread;

mod routes;

mod connection;
mod mailbox;

mod server;

mod threads;

use crate::base::os::errno::keeping_errno;
use crate::base::os::{process, signal};
use crate::base::try_lock::TryLock;
use crate::error::Error;
use crate::event;
use crate::options::Options;
use crate::sampler;
use crate::session::quiet::wait_for;
use crate::session::stderr::Stderr;
use crate::session::{Failure, plan, requests, runtime};
use access::Access;
use handover::{Handover, Ticket};
use listener::ListenAddress;
use once_cell::sync::OnceCell;
use routes::Site;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use threads::Threads;

pub use headroom::HOOKS as ALLOCATOR_WRAPPERS;

/// What the program had begun when it opened an endpoint.
#[derive(Clone, Copy)]
pub struct Owner {
    pub latest_profile: u32,
    /// The same call began that profile.
    pub has_profile: bool,
}

struct Endpoint {
    number: u32,
    pid: i32,
    /// None if the variable asked for it.
    owner: Option<Owner>,
    site: Arc<Site>,
    threads: Threads,
}

/// Held while one opens or closes. Its own threads never take it.
static ENDPOINT: TryLock<Option<Box<Endpoint>>> = TryLock::new(None);

/// Returns its number, once it listens. The file's token comes before `token`.
pub fn open(options: &Options, token: Option<Vec<u8>>, owner: Option<Owner>) -> Result<u32, Error> {
    static OPENED: AtomicU32 = AtomicU32::new(0);
    let address = options.listen.as_ref().ok_or_else(|| Error::invalid("there is no address; add listen"))?;
    plan::resolve_events(&event::split(options)?)?;
    options.checked_depth()?;
    profile::remember_debug_folders();
    headroom::wait_when_short();
    let access = Access::new(address, options.token_file.as_deref(), token)?;
    let site = Site {
        address: ListenAddress::of(address)?,
        access,
        defaults: options.clone(),
        stderr: Stderr::now(),
        signal_mask: signal::with_all_blocked(|mask| *mask),
    };
    let number = OPENED.fetch_add(1, Relaxed) + 1;
    begin(number, owner, Arc::new(site), None)?;
    if runtime::join_for_endpoint(options.wants_python) {
        runtime::join_later();
    }
    Ok(number)
}

fn begin(number: u32, owner: Option<Owner>, site: Arc<Site>, ticket: Option<Ticket>) -> Result<(), Error> {
    static FORK_HANDLER: OnceCell<i32> = OnceCell::new();
    crate::session::prepare()?;
    // SAFETY: the library is never unloaded now, and the function is fit for a new child.
    FORK_HANDLER.get_or_init(|| unsafe { libc::pthread_atfork(None, None, Some(forget_in_child)) });
    let mut slot = wait_for(&ENDPOINT).ok_or_else(|| Failure::Stuck.into_error(b""))?;
    if let Some(other) = &*slot {
        let message = format!("the endpoint is open already, on {}; a process has one", other.site.address);
        return Err(Error::new(libc::EALREADY, message));
    }
    // An address that is taken leaves the host's signals as they were.
    let threads = Threads::start(site.clone(), ticket)?;
    if let Err(error) =
        requests::expect(site.defaults.hooks(), site.defaults.depth, site.defaults.wants_python)
    {
        threads.stop(None);
        return Err(error);
    }
    *slot = Some(Box::new(Endpoint { number, pid: process::pid(), owner, site, threads }));
    Ok(())
}

/// Its threads did not come along, and they alone had its descriptors.
extern "C" fn forget_in_child() {
    // SAFETY: this is the child's only thread, and nothing forks while it holds the lock.
    std::mem::forget(unsafe { ENDPOINT.seize() }.take());
    sampler::set_expects_requests(false);
}

pub fn is_open() -> bool {
    sampler::expects_requests()
}

fn with_own<T>(work: impl FnOnce(&mut Option<Box<Endpoint>>) -> Option<T>) -> Option<T> {
    let mut slot = is_open().then(|| wait_for(&ENDPOINT))??;
    (slot.as_ref()?.pid == process::pid()).then(|| work(&mut slot))?
}

/// The number and the owner of an endpoint that the program opened.
pub fn of_program() -> Option<(u32, Owner)> {
    with_own(|slot| slot.as_ref().and_then(|endpoint| Some((endpoint.number, endpoint.owner?))))
}

impl Endpoint {
    fn end(self, ticket: Option<Ticket>) -> (u32, Option<Owner>, Arc<Site>) {
        self.threads.stop(ticket);
        sampler::set_expects_requests(false);
        (self.number, self.owner, self.site)
    }
}

/// Requests in progress are dropped.
pub fn close(number: u32) {
    with_own(|slot| Some(slot.take_if(|endpoint| endpoint.number == number)?.end(None)))
        .inspect(|_| requests::release_hooks());
}

/// Closes any endpoint for the while, and opens it again in the process in which `work` returns.
pub fn without_threads<T>(work: impl FnOnce() -> T) -> T {
    let closed = keeping_errno(|| {
        with_own(|slot| {
            let handover = headroom::exists(headroom::FOR_REQUEST).then(Handover::new).flatten();
            Some((slot.take()?.end(handover.as_ref().and_then(Handover::ticket)), handover))
        })
    });
    let result = work();
    if let Some(((number, owner, site), handover)) = closed {
        keeping_errno(move || {
            let warn = |cause: &dyn std::fmt::Display| {
                site.address.remove_file();
                requests::release_hooks();
                site.stderr.warn(format_args!("the endpoint has closed: {cause}"));
            };
            if !headroom::exists(headroom::FOR_REQUEST) {
                warn(&"the program is out of memory");
            } else if let Err(error) =
                begin(number, owner, site.clone(), handover.as_ref().and_then(Handover::ticket))
            {
                warn(&error);
            }
            drop(handover);
        });
    }
    result
}

/// For a call that glibc repeats in every thread. Ours make way if it could have another outcome there,
/// and come back with the caller's capabilities. Otherwise this neither allocates nor waits.
pub fn changing_ids<T>(call: impl FnOnce() -> T) -> T {
    if is_open() && threads::have_other_rights() { without_threads(call) } else { call() }
}

/// Removes a Unix socket's file. It neither allocates nor waits.
pub fn at_exit() {
    if let Some(slot) = is_open().then(|| ENDPOINT.try_lock()).flatten()
        && let Some(endpoint) = slot.as_ref().filter(|endpoint| endpoint.pid == process::pid())
    {
        endpoint.site.address.remove_file();
    }
}
