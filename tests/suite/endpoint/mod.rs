//! pprof's HTTP endpoint, on loopback and on Unix sockets.

mod access;
mod clients;
mod common;
mod hosts;
mod profiles;
mod servers;
