//! Tests that run real programs against the release build of the library.

mod accuracy;
mod api;
mod debug_frame;
mod endpoint;
mod harm;
mod hosts;
mod skips;
mod soak;
mod stacks;
mod support;
mod survival;
