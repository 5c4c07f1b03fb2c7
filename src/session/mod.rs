//! The life of a profile: start, flush, stop, fork and exec.
//!
//! `start` and `prepare` allocate. The rest is async-signal-safe, because hosts exit, fork and exec from
//! their handlers. Unlike the sampler, it may wait for other threads.

// Each imports only from those above it.
pub mod disk;
mod failure;
mod host;
pub mod host_handlers;
pub mod quiet;
pub mod stderr;
mod symbols;

pub mod notice;

mod helper_thread;
pub mod plan;
mod recorders;

mod hooks;
pub mod sandbox;
pub mod thread_life;
mod trial;

pub mod runtime;

mod statistics;
mod wall_sampler;
mod windows;

pub mod other_copy;
mod sampling;

mod state;

mod fork;

pub mod prepare;

pub mod guests;
pub mod labels;
pub mod service;

pub mod control;

pub mod exec;
pub mod requests;
mod snapshot;
mod start;

pub use control::{at_exit, explained};
pub use failure::Failure;
pub use fork::keep_gates;
pub use host::Host;
pub use plan::StartOptions;
pub use prepare::{connect_loader, prepare};
pub use snapshot::snapshot;
pub use start::start;
pub use statistics::Statistics;
pub use wall_sampler::exists as has_wall_sampler;
