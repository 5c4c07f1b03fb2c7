//! The threads that are sampled: their records, what signals them, and how their time is weighed.

mod alternate_stack;
mod current;
pub mod discovery;
mod ledger;
mod record;
pub mod registry;
pub mod sources;
mod tid_map;

pub use current::Current;
pub use record::{Launch, Thread};
