//! Who may ask.

use super::response::{Response, Status};
use crate::error::{Error, Quoted};
use crate::options::Address;
use crate::profile::token;
use base64::prelude::{BASE64_STANDARD, Engine};
use std::ffi::OsStr;
use std::fs::File;
use std::hint::black_box;
use std::io::Read;
use std::net::IpAddr;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;

pub enum Access {
    Token(Vec<u8>),
    /// Anyone on this machine, but not a web page whose name has been pointed at it.
    Loopback,
    /// The permissions of the socket's file decide.
    Open,
}

impl Access {
    pub fn new(address: &Address, file: Option<&[u8]>, variable: Option<Vec<u8>>) -> Result<Self, Error> {
        match (file, variable) {
            (Some(path), _) => Self::of_token(&read(path)?, &Quoted(path).to_string()),
            (None, Some(text)) => Self::of_token(&text, "SIGPROF_TOKEN"),
            _ if matches!(address, Address::Unix(_)) => Ok(Self::Open),
            _ if address.is_local() => Ok(Self::Loopback),
            _ => Err(Error::new(
                libc::EACCES,
                format!(
                    "{address} is not loopback, so it needs a token; add token_file=PATH or set SIGPROF_TOKEN"
                ),
            )),
        }
    }

    fn of_token(text: &[u8], source: &str) -> Result<Self, Error> {
        Ok(Self::Token(token::parse(text, source).map_err(Error::invalid)?.into()))
    }

    pub fn admits_anyone(&self) -> bool {
        matches!(self, Self::Loopback)
    }

    pub fn check(&self, host: Option<&[u8]>, authorization: Option<&[u8]>) -> Result<(), Response> {
        match self {
            Self::Token(token) if !authorization.and_then(offered).is_some_and(|it| is_same(&it, token)) => {
                let message = "the token is missing or wrong; send it as 'Authorization: Bearer TOKEN'";
                Err(Response::error(Status::UNAUTHORIZED, message)
                    .with("WWW-Authenticate", "Bearer realm=\"sigprof\"")
                    .with("WWW-Authenticate", "Basic realm=\"sigprof\""))
            }
            Self::Loopback if !host.is_none_or(is_fixed_name) => Err(Response::error(
                Status::FORBIDDEN,
                "without a token, Host must be localhost or an IP address; use one, or give the endpoint a token",
            )),
            _ => Ok(()),
        }
    }
}

fn read(path: &[u8]) -> Result<Vec<u8>, Error> {
    let mut text = Vec::new();
    // A FIFO would hold up the program.
    File::options()
        .read(true)
        .custom_flags(libc::O_NONBLOCK | libc::O_NOCTTY)
        .open(OsStr::from_bytes(path))
        .and_then(|file| file.take(token::MAX_BYTES as u64 + 1).read_to_end(&mut text))
        .map_err(|error| {
            let message = format!("cannot read {}: {error}; check token_file", Quoted(path));
            Error::new(error.raw_os_error().unwrap_or(libc::EINVAL), message)
        })?;
    Ok(text)
}

/// Browsers and `go tool pprof` can send a token only as a password.
fn offered(authorization: &[u8]) -> Option<Vec<u8>> {
    let (scheme, rest) = str::from_utf8(authorization).ok()?.split_once(' ')?;
    match &*scheme.to_ascii_lowercase() {
        "bearer" => Some(rest.trim().into()),
        "basic" => {
            let pair = BASE64_STANDARD.decode(rest.trim()).ok()?;
            pair.splitn(2, |&byte| byte == b':').nth(1).map(Vec::from)
        }
        _ => None,
    }
}

/// Its time depends only on the length of `offered`.
fn is_same(offered: &[u8], token: &[u8]) -> bool {
    let pairs = offered.iter().zip(token.iter().cycle());
    pairs.fold(offered.len() ^ token.len(), |sum, (a, b)| black_box(sum | usize::from(a ^ b))) == 0
}

/// Whether no DNS server has a say in where it leads.
fn is_fixed_name(host: &[u8]) -> bool {
    let host = String::from_utf8_lossy(host);
    let name = match host.strip_prefix('[') {
        Some(rest) => rest.split(']').next(),
        None => host.split(':').next(),
    };
    name.is_some_and(|name| name.eq_ignore_ascii_case("localhost") || name.parse::<IpAddr>().is_ok())
}
