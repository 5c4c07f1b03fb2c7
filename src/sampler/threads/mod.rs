//! The threads that are sampled: their records, what signals them, and how their time is weighed.

mod allocation;
mod alternate_stack;
mod current;
pub mod discovery;
mod excuse;
mod ledger;
mod record;
pub mod registry;
mod seat;
pub mod sources;
mod tid_map;

pub use allocation::{fallibly, must_wait_for_memory};
pub use current::Current;
pub use excuse::excused;
pub use record::{Launch, Thread};
pub use seat::Seat;
pub use tid_map::TidMap;
