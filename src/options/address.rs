//! What the library needs of an address.

use crate::error::Quoted;
pub use crate::profile::address::Address;
use std::fmt;
use std::net::IpAddr;

impl Address {
    /// Whether only this machine can reach it. A name may lead anywhere.
    pub fn is_local(&self) -> bool {
        match self {
            Self::Ip(address) => IpAddr::to_canonical(&address.ip()).is_loopback(),
            Self::Named(..) => false,
            Self::Unix(_) => true,
        }
    }
}

impl fmt::Display for Address {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Ip(address) => write!(formatter, "{address}"),
            Self::Named(host, port) => write!(formatter, "{host}:{port}"),
            Self::Unix(path) => write!(formatter, "unix:{}", Quoted(path)),
        }
    }
}
