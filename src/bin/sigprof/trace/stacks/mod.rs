//! Rebuilds each thread's call stack from its events.
//!
//! A trace that starts in mid-stack names its outer frames only as it returns into them. So it is read twice:
//! a survey finds those frames, and a replay begins with them in place.

// Each imports only from those above it.
mod pace;
mod stack;

mod replay;

pub use replay::Survey;
pub use stack::{Absence, Change};
