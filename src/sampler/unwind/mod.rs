//! Turns registers into a list of frames.

mod call_sites;
mod frame_base;
pub mod framehop_rules;
mod guess;
mod learn;
pub mod marker;
mod rule;
mod rule_cache;
mod shortcuts;
mod stack;
mod trail;
mod walk;

pub use learn::add_root;
pub use shortcuts::Shortcuts;
pub use stack::{KnownStack, Stack, set_main_stack_top};
pub use walk::{Style, Walk, walk};
