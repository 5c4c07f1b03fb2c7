//! The listening socket.

use crate::base::os::file::{self, Identity};
use crate::error::{Error, Quoted};
use crate::options::Address;
use std::ffi::{CStr, CString, OsStr};
use std::net::{SocketAddr, TcpListener, ToSocketAddrs};
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd, RawFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::ptr::null_mut;
use std::sync::Mutex;
use std::{fmt, io};

const BACKLOG: i32 = 1024;
const MAX_PATH_BYTES: usize = 107;

/// An address that means the same later, and in any thread.
pub enum ListenAddress {
    Tcp(SocketAddr),
    /// With the file that we made there.
    Unix(CString, Mutex<Option<Identity>>),
}

pub fn checked(status: i32) -> io::Result<i32> {
    if status < 0 { Err(io::Error::last_os_error()) } else { Ok(status) }
}

/// # Safety
/// `status` is what a call that makes a descriptor has just returned.
pub unsafe fn adopt(status: i32) -> io::Result<OwnedFd> {
    // SAFETY: the caller's promise.
    checked(status).map(|fd| unsafe { OwnedFd::from_raw_fd(fd) })
}

pub fn accept(listener: RawFd) -> io::Result<OwnedFd> {
    // SAFETY: no memory is involved.
    unsafe {
        adopt(libc::accept4(listener, null_mut(), null_mut(), libc::SOCK_NONBLOCK | libc::SOCK_CLOEXEC))
    }
}

impl ListenAddress {
    pub fn of(address: &Address) -> Result<Self, Error> {
        match address {
            Address::Ip(address) => Ok(Self::Tcp(*address)),
            Address::Named(host, port) => {
                let found = (&**host, *port).to_socket_addrs().ok().and_then(|mut all| all.next());
                let message = || format!("cannot find the host '{host}'; give listen an IP address");
                found.map(Self::Tcp).ok_or_else(|| Error::new(libc::EADDRNOTAVAIL, message()))
            }
            Address::Unix(path) => {
                // The program may change directory later.
                let absolute = std::path::absolute(OsStr::from_bytes(path)).unwrap_or_default();
                let fitting = [absolute.into_os_string().into_vec(), path.clone()]
                    .into_iter()
                    .find(|path| (1..=MAX_PATH_BYTES).contains(&path.len()));
                let path = fitting.and_then(|path| CString::new(path).ok()).ok_or_else(|| {
                    let message =
                        format!("the socket's path is too long; the limit is {MAX_PATH_BYTES} bytes");
                    Error::new(libc::ENAMETOOLONG, message)
                })?;
                Ok(Self::Unix(path, Mutex::new(None)))
            }
        }
    }

    /// The socket never blocks.
    pub fn listen(&self) -> Result<OwnedFd, Error> {
        let bound = match self {
            Self::Tcp(address) => TcpListener::bind(address)
                .and_then(|listener| listener.set_nonblocking(true).map(|()| listener.into())),
            Self::Unix(path, made) => bind_unix(path).inspect(|_| {
                let _ = made.lock().map(|mut made| *made = socket_at(path));
            }),
        };
        // SAFETY: no memory is involved.
        let listen = |fd: OwnedFd| checked(unsafe { libc::listen(fd.as_raw_fd(), BACKLOG) }).map(|_| fd);
        bound.and_then(listen).map_err(|error| {
            let errno = error.raw_os_error().unwrap_or(libc::EINVAL);
            let cause = nix::errno::Errno::from_raw(errno).desc();
            Error::new(errno, format!("cannot listen on {self}: {cause}; give listen another address"))
        })
    }

    /// Only if it is still ours. It neither allocates nor waits.
    pub fn remove_file(&self) {
        if let Self::Unix(path, made) = self
            && let Some(ours) = made.try_lock().ok().and_then(|mut made| made.take())
            && socket_at(path) == Some(ours)
        {
            let _ = file::remove(path);
        }
    }
}

impl fmt::Display for ListenAddress {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Tcp(address) => write!(formatter, "{address}"),
            Self::Unix(path, _) => write!(formatter, "{}", Quoted(path.to_bytes())),
        }
    }
}

fn socket_at(path: &CStr) -> Option<Identity> {
    let status = file::link_status(path).ok()?;
    (status.st_mode & libc::S_IFMT == libc::S_IFSOCK).then(|| Identity::of(&status))
}

type Attach = unsafe extern "C" fn(i32, *const libc::sockaddr, libc::socklen_t) -> i32;

fn bind_unix(path: &CStr) -> io::Result<OwnedFd> {
    let is_stale = socket_at(path).is_some()
        && unix_socket(path, libc::connect)
            .is_err_and(|error| error.kind() == io::ErrorKind::ConnectionRefused);
    if is_stale {
        let _ = file::remove(path);
    }
    unix_socket(path, libc::bind)
}

/// `path` fits a socket's address.
fn unix_socket(path: &CStr, attach: Attach) -> io::Result<OwnedFd> {
    let mut address = libc::sockaddr_un { sun_family: libc::AF_UNIX as _, sun_path: [0; _] };
    address.sun_path.iter_mut().zip(path.to_bytes()).for_each(|(slot, &byte)| *slot = byte as _);
    let kind = libc::SOCK_STREAM | libc::SOCK_NONBLOCK | libc::SOCK_CLOEXEC;
    // SAFETY: the last call reads the address.
    unsafe {
        let socket = adopt(libc::socket(libc::AF_UNIX, kind, 0))?;
        // Linux gives the file the socket's mode, so it is private from the start.
        checked(libc::fchmod(socket.as_raw_fd(), 0o600))?;
        checked(attach(socket.as_raw_fd(), (&raw const address).cast(), size_of_val(&address) as _))?;
        Ok(socket)
    }
}
