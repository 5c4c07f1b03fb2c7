//! pprof's HTTP endpoint.

pub mod profile;
