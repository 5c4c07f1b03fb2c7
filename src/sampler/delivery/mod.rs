//! Starts the host's signal handlers where and how the kernel would have without us.
//!
//! The kernel has our alternate stack for each thread, so it puts there the frame of every handler
//! with `SA_ONSTACK`. The frame is moved before the host's code sees it.

pub mod forward;
mod frame;
pub mod relay;
pub mod restart;

pub use frame::look_for_go;
