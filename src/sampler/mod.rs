//! Everything that the signal handler can reach.
//!
//! Nothing in this folder allocates, waits for another thread, panics or uses thread-local storage,
//! and it imports nothing from the rest of the crate. `tests/handler_boundary.rs` holds it to that.
//! A sample goes through `handler`, `threads::ledger`, `lane`, `unwind`, `tally` and `output`.

pub mod counting;
pub mod delivery;
mod events;
pub mod expiry;
pub mod feed;
pub mod guest;
mod guest_sample;
pub mod handler;
pub mod java;
pub mod jit;
pub mod lane;
pub mod modules;
pub mod names;
pub mod output;
pub mod run;
pub mod saving;
pub mod signals;
mod table;
pub mod tally;
pub mod threads;
pub mod totals;
pub mod unwind;
pub mod writer;

/// Whether any thread may be sampled, for the whole process, for a guest or for the next request.
pub fn is_active() -> bool {
    run::RUN.is_running() || guest::any_in_use() || feed::is_expected()
}
