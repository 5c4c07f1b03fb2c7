//! Recording from outside a process, through perf's rings.

// Each imports only from those above it.
mod ring;

mod request;

mod events;

mod procfs;

mod files;

mod intake;

mod collector;

pub mod linkage;

pub use collector::{Collector, Recording};
pub use procfs::Target;
pub use request::{Request, Stacks};
