//! Turns registers into a list of frames.

pub mod framehop_rules;
mod guess;
mod learn;
pub mod marker;
mod rule;
pub mod rule_cache;
mod stack;
mod walk;

pub use learn::add_root;
pub use stack::{KnownStack, Stack, set_main_stack_top};
pub use walk::{Style, walk};
