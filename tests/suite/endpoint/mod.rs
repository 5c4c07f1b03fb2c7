//! pprof's HTTP endpoint, on loopback and on Unix sockets.

mod access;
mod clients;
mod common;
mod hosts;
mod privileges;
mod profiles;
mod servers;
mod several;
