//! Turns registers into a list of frames.

mod call_sites;
mod foreign;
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

pub use foreign::{is_foreign_code, set_foreign_code};
pub use guess::Frame;
pub use learn::add_root;
pub use shortcuts::Shortcuts;
pub use stack::{KnownStack, Stack, set_main_stack_top};
pub use walk::{Position, Style, Walk, walk};
