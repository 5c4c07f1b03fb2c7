//! Carries what may not be had again after a change of user or root across a time with no threads.
//!
//! Meanwhile they are a message in flight. The host's table has only the socket at which that waits, under a high number.

use super::listener::{adopt, checked};
use crate::base::os::file::{self, Identity};
use crate::base::os::process;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, IntoRawFd, OwnedFd, RawFd};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixDatagram};

pub struct Holdings {
    pub listener: OwnedFd,
    /// The folder `/proc`.
    pub proc: OwnedFd,
}

/// It belongs to the thread of the host's that made it.
pub struct Handover {
    ticket: Ticket,
    identity: Identity,
}

/// What the server needs to use a handover.
#[derive(Clone, Copy)]
pub struct Ticket {
    /// In the host's table.
    pub fd: RawFd,
    name: u64,
    /// Any process can send to an abstract address.
    secret: u64,
}

#[repr(C)]
struct Rights {
    header: libc::cmsghdr,
    fds: [RawFd; 2],
}

fn address(name: u64) -> io::Result<SocketAddr> {
    SocketAddr::from_abstract_name(format!("sigprof-{name:x}"))
}

fn identity(fd: RawFd) -> Option<Identity> {
    file::descriptor_status(fd).ok().map(|status| Identity::of(&status))
}

impl Handover {
    pub fn new() -> Option<Self> {
        let [name, secret] = [(); 2].map(|()| RandomState::new().hash_one(process::pid()));
        let low = UnixDatagram::bind_addr(&address(name).ok()?).ok()?;
        let least = (process::limit(libc::RLIMIT_NOFILE).min(1024) * 3 / 4).max(3) as i32;
        // SAFETY: no memory is involved.
        let high = unsafe { adopt(libc::fcntl(low.as_raw_fd(), libc::F_DUPFD_CLOEXEC, least)) }.ok()?;
        let identity = identity(high.as_raw_fd())?;
        Some(Self { ticket: Ticket { fd: high.into_raw_fd(), name, secret }, identity })
    }

    /// None if the host has closed the descriptor.
    pub fn ticket(&self) -> Option<Ticket> {
        (identity(self.ticket.fd) == Some(self.identity)).then_some(self.ticket)
    }
}

impl Drop for Handover {
    fn drop(&mut self) {
        // SAFETY: the descriptor is still ours.
        drop(self.ticket().map(|ticket| unsafe { OwnedFd::from_raw_fd(ticket.fd) }));
    }
}

/// Gives `call` a message of a word and two descriptors, and returns what those are afterwards.
fn transfer(
    mut word: u64,
    fds: [RawFd; 2],
    call: impl FnOnce(&mut libc::msghdr) -> isize,
) -> io::Result<(u64, [RawFd; 2])> {
    let header = libc::cmsghdr {
        cmsg_len: size_of::<Rights>(),
        cmsg_level: libc::SOL_SOCKET,
        cmsg_type: libc::SCM_RIGHTS,
    };
    let mut rights = Rights { header, fds };
    let mut data = libc::iovec { iov_base: (&raw mut word).cast(), iov_len: size_of::<u64>() };
    // SAFETY: zeros are an empty message.
    let mut message: libc::msghdr = unsafe { std::mem::zeroed() };
    (message.msg_iov, message.msg_iovlen) = (&raw mut data, 1);
    (message.msg_control, message.msg_controllen) = ((&raw mut rights).cast(), size_of::<Rights>());
    checked(call(&mut message) as i32)?;
    Ok((word, rights.fds))
}

impl Ticket {
    pub fn send(self, holdings: &Holdings) -> io::Result<()> {
        let socket = UnixDatagram::unbound()?;
        socket.connect_addr(&address(self.name)?)?;
        let fds = [holdings.listener.as_raw_fd(), holdings.proc.as_raw_fd()];
        // SAFETY: the kernel reads the message.
        let send =
            |message: &mut _| unsafe { libc::sendmsg(socket.as_raw_fd(), message, libc::MSG_DONTWAIT) };
        transfer(self.secret, fds, send).map(drop)
    }

    /// # Safety
    /// The caller has a table of its own, with a copy of the handover's descriptor, which this closes.
    pub unsafe fn receive(self) -> Option<Holdings> {
        // SAFETY: the caller's promise. The kernel writes within the message, and makes the descriptors in it.
        unsafe {
            let socket = OwnedFd::from_raw_fd(self.fd);
            let receive = |message: &mut _| libc::recvmsg(socket.as_raw_fd(), message, libc::MSG_DONTWAIT);
            let (word, fds) = transfer(0, [-1; 2], receive).ok()?;
            let [listener, proc] = fds.map(|fd| (fd >= 0).then(|| OwnedFd::from_raw_fd(fd)));
            Some(Holdings { listener: listener?, proc: proc? }).filter(|_| word == self.secret)
        }
    }
}
