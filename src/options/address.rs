//! Where the endpoint listens.

use crate::error::Quoted;
use std::fmt;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Address {
    Ip(SocketAddr),
    /// A host's name, and a port.
    Named(String, u16),
    Unix(Vec<u8>),
}

impl Address {
    /// The error says what to give instead.
    pub(super) fn parse(value: &[u8]) -> Result<Self, &'static str> {
        const FORMS: &str = "a port or an address, such as 6060, 127.0.0.1:6060, [::1]:6060 or unix:/path";
        match value.strip_prefix(b"unix:").or(value.starts_with(b"/").then_some(value)) {
            // An abstract socket has no permissions.
            Some([] | [b'@', ..]) => return Err("a path, as in unix:/run/app/pprof.sock"),
            Some(path) if !path.contains(&0) => return Ok(Self::Unix(path.into())),
            _ => {}
        }
        let text = str::from_utf8(value).map_err(|_| FORMS)?.to_ascii_lowercase();
        let (host, port) = text.rsplit_once(':').unwrap_or(("", &text));
        if port.is_empty() || !port.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(FORMS);
        }
        let port = port.parse().ok().filter(|&port| port != 0).ok_or("a port from 1 to 65535")?;
        let is_name = host.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-._".contains(&byte));
        match text.parse() {
            Ok(address) => Ok(Self::Ip(address)),
            _ if matches!(host, "" | "localhost") => Ok(Self::Ip((Ipv4Addr::LOCALHOST, port).into())),
            _ if is_name => Ok(Self::Named(host.into(), port)),
            _ => Err(FORMS),
        }
    }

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
