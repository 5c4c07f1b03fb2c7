//! Where the endpoint listens.

use std::net::{Ipv4Addr, SocketAddr};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Address {
    Ip(SocketAddr),
    /// A host's name, and a port.
    Named(String, u16),
    Unix(Vec<u8>),
}

impl Address {
    /// The error says what to give instead.
    pub fn parse(value: &[u8]) -> Result<Self, &'static str> {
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
}
